import type { DType } from "../../../graph/dtype.js";
import { type Graph, type Node, type OpName, Value } from "../../../graph/graph.js";
import type { Shape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import type { Support } from "../../../passes/capabilities.js";
import { encode } from "../../encode.js";
import { Fences } from "../../fences.js";
import type { Fragments, Recipe } from "../../fragments.js";
import { Names } from "../../names.js";
import { dataTypes } from "../dtypes.js";
import { DataType, FunctionDefSchema } from "../schema/generated/tensorflow_pb.js";
import { acrossMoves } from "./across-moves.js";
import { attrEntries } from "./attributes.js";
import { grapplerFences } from "./grappler.js";
import { NodeWriter, Ref } from "./node-writer.js";
import { oneDnnFences } from "./onednn.js";

/** When TensorFlow has an op, and how it is written. `write` gives the node's outputs. */
export interface Entry<K extends OpName = OpName> extends Support<K> {
  write(w: FunctionWriter, node: Node<K>): Ref | readonly Ref[];
}

export type Table = { readonly [K in OpName]?: Entry<K> };

/** From this size on, a constant is a variable: it stays out of the graph's 2 GB, and loading does not copy it. */
const MIN_WEIGHT_BYTES = 4096;

interface Parameter {
  readonly ref: Ref;
  readonly shape: Shape;
  readonly label?: string;
}

export class Library {
  readonly names = new Names();
  readonly fences = new Fences([acrossMoves([...grapplerFences, ...oneDnnFences])]);
  readonly functions: Uint8Array[] = [];
  /** The op of each node of the functions. */
  readonly ops: string[] = [];

  constructor(
    readonly table: Table,
    readonly fragments: Fragments,
  ) {}
}

/**
 * Collects one function: the model, a branch, or a loop's condition or body. The weights that it reads are parameters
 * after its own: variables for the model, and their values for a region.
 */
export class FunctionWriter extends NodeWriter<Value> {
  /** Whether two calls may differ, or the function reads a variable. */
  stateful = false;
  readonly #parameters: Parameter[] = [];
  readonly #bound = new Map<Value | Tensor, Ref>();

  /** `weights` numbers them as they are first read. Functions that have to take the same parameters share it. */
  constructor(
    readonly library: Library,
    readonly weights: Map<Tensor, number>,
    private readonly takesVariables = false,
  ) {
    super(true);
  }

  /** `label` is the keyword by which Python passes the argument. */
  parameter(type: DataType, shape: Shape, label?: string): Ref {
    const ref = new Ref(this.names.claim(`input_${this.#parameters.length}`), type);
    this.#parameters.push({ ref, shape, label });
    return ref;
  }

  override ref(operand: Value | Ref | Tensor): Ref {
    if (operand instanceof Ref) return operand;
    const key = operand instanceof Value ? (operand.constant ?? operand) : operand;
    if (key instanceof Value) return this.#bound.get(key) ?? super.ref(key);
    return key.byteLength >= MIN_WEIGHT_BYTES ? this.weight(key) : super.ref(key);
  }

  /** A constant that is kept in a variable. */
  weight(weight: Tensor): Ref {
    const known = this.#bound.get(weight);
    if (known) return known;
    const index = this.weights.get(weight) ?? this.weights.size;
    this.weights.set(weight, index);
    const { ref } = this.#weightParameter(weight, index);
    const attributes = { dtype: { type: dataTypes[weight.dtype] }, _output_shapes: { shapes: [weight.shape] } };
    const value = this.takesVariables ? this.op("ReadVariableOp", [ref], attributes) : ref;
    this.#bound.set(weight, value);
    return value;
  }

  #weightParameter({ dtype, shape }: Tensor, index: number): Parameter {
    const name = `weight_${index}`;
    if (this.takesVariables) return { ref: new Ref(name, DataType.DT_RESOURCE), shape: [] };
    return { ref: new Ref(name, dataTypes[dtype]), shape };
  }

  /** Writes what the recipe builds from the operands, and gives its result. */
  build(operands: readonly Value[], recipe: Recipe): Ref {
    const graph = this.library.fragments.build(operands, recipe);
    // The fragment has constants in place of parameters that are.
    const unused = new Ref("", DataType.DT_INVALID);
    return this.inline(
      graph,
      operands.map((operand) => (operand.constant ? unused : this.ref(operand))),
    )[0];
  }

  cast(x: Value | Ref, dtype: DType): Ref {
    if (x instanceof Value && x.constant) return this.ref(Tensor.of(dtype, x.constant.shape, x.constant.data));
    return this.ref(x).type === dataTypes[dtype]
      ? this.ref(x)
      : this.op("Cast", [x], { DstT: { type: dataTypes[dtype] } });
  }

  /** Writes a graph's nodes with these tensors for its parameters, and gives its results. */
  inline(graph: Graph, parameters: readonly Ref[]): Ref[] {
    const { scope } = this;
    for (const [i, parameter] of graph.inputs.entries()) this.#bound.set(parameter, parameters[i]);
    const fenced = this.library.fences.in(graph);
    for (const node of graph.nodes) {
      const entry = this.library.table[node.op] as Entry | undefined;
      if (!entry) throw new Error(`Lowering left a ${node.op}, which TensorFlow lacks`);
      this.scope = node.name || scope;
      const results = [entry.write(this, node)].flat();
      for (const [i, output] of node.outputs.entries()) {
        this.#bound.set(output, fenced.has(output) ? this.#fence(results[i]) : results[i]);
      }
    }
    this.scope = scope;
    return graph.outputs.map((output) => this.ref(output));
  }

  #fence(x: Ref): Ref {
    return this.op("Identity", [x], { _grappler_do_not_remove: true });
  }

  /** Adds the function to the library, and gives the name that it has there. */
  finish(wanted: string, results: readonly Ref[]): string {
    const name = this.library.names.claim(wanted);
    const outputs = results.map((ref, i) => ({ name: `output_${i}`, ref }));
    const parameters = [
      ...this.#parameters,
      ...Array.from(this.weights, ([weight, i]) => this.#weightParameter(weight, i)),
    ];
    const definition = encode(FunctionDefSchema, {
      signature: {
        name,
        inputArg: parameters.map(({ ref }) => ({ name: ref.name, type: ref.type })),
        outputArg: outputs.map(({ name, ref }) => ({ name, type: ref.type })),
        isStateful: this.stateful,
      },
      nodeDef: this.nodes,
      ret: outputs.map(({ name, ref }) => ({ key: name, value: ref.name })),
      attr: attrEntries({ _input_shapes: { shapes: parameters.map(({ shape }) => shape) } }),
      argAttr: parameters.flatMap(({ label }, key) =>
        label === undefined ? [] : [{ key, value: { attr: attrEntries({ _user_specified_name: label }) } }],
      ),
    });
    this.library.functions.push(definition);
    for (const { op } of this.nodes) this.library.ops.push(op);
    return name;
  }
}
