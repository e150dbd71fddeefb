import type { MessageInitShape } from "@bufbuild/protobuf";
import { Tensor } from "../../../graph/tensor.js";
import { Names } from "../../names.js";
import { dataTypes } from "../dtypes.js";
import { DataType, type NodeDefSchema } from "../schema/generated/tensorflow_pb.js";
import { type Attribute, type Attributes, attrEntries } from "./attributes.js";
import { type Op, parseSignature, signatures } from "./signatures.js";

/** A tensor in the graph or function that is being written. */
export class Ref {
  constructor(
    readonly name: string,
    readonly type: DataType,
  ) {}
}

/** An op from `signatures`, or any other with its signature in the same notation. */
export type Operator = Op | { readonly op: string; readonly signature: string };

type Operands<T> = readonly (T | Ref | Tensor | readonly (T | Ref | Tensor)[])[];

export interface NodeOptions {
  /** How many tensors a result stands for, where it is a list of one dtype. */
  readonly count?: number;
  /** The name that the node should have, in place of one from its scope and op. */
  readonly name?: string;
  /** Nodes that have to run first. */
  readonly after?: readonly string[];
}

const FIXED_TYPES = new Map<string, DataType>([
  ...Object.entries(dataTypes),
  ["variant", DataType.DT_VARIANT],
  ["resource", DataType.DT_RESOURCE],
]);

function typesIn(attribute: Attribute | undefined, count: number): readonly DataType[] {
  if (typeof attribute === "object" && "type" in attribute) return new Array(count).fill(attribute.type);
  if (typeof attribute === "object" && "types" in attribute) return attribute.types;
  throw new Error("A result's dtype is not given");
}

/** Text as the name of a node. */
const nodeName = (text: string) => text.replace(/[^\w./-]/g, "_").replace(/^[^A-Za-z\d]+|\/+$/g, "");

const isList = <T>(operand: T | readonly T[]): operand is readonly T[] => Array.isArray(operand);

/** Collects the nodes of a graph or a function. Attributes that hold dtypes follow from the operands. */
export class NodeWriter<Operand = never> {
  readonly nodes: (MessageInitShape<typeof NodeDefSchema> & { op: string })[] = [];
  protected readonly names = new Names();
  /** What the names of the next nodes start with. */
  scope = "";
  readonly #constants = new Map<Tensor | string, Ref>();

  /** In a function, a tensor's name includes the name of the op's result. */
  constructor(private readonly inFunction: boolean) {}

  /** Adds a node. */
  node(
    operator: Operator,
    operands: Operands<Operand>,
    given: Attributes = {},
    { count = 1, name: wanted, after = [] }: NodeOptions = {},
  ): { name: string; results: Ref[] } {
    const op = typeof operator === "string" ? operator : operator.op;
    const signature = typeof operator === "string" ? signatures[operator] : parseSignature(operator.signature);
    const attributes = { ...given };
    const inputs = operands.flatMap((operand, i) => {
      const refs = (isList(operand) ? operand : [operand]).map((item) => this.ref(item));
      const key = signature.operands[i];
      if (key.endsWith("[]")) attributes[key.slice(0, -2)] = { types: refs.map(({ type }) => type) };
      else if (key.endsWith("*"))
        Object.assign(attributes, { [key.slice(0, -1)]: { type: refs[0].type }, N: refs.length });
      else if (key !== "_") attributes[key] = { type: refs[0].type };
      return refs.map(({ name }) => name);
    });
    const name = this.names.claim(wanted ?? [nodeName(this.scope), op].filter(Boolean).join("/"));
    this.nodes.push({
      name,
      op,
      input: [...inputs, ...after.map((node) => `^${node}`)],
      attr: attrEntries(attributes),
    });

    let position = 0;
    const results = signature.results.flatMap((result) => {
      const fixed = FIXED_TYPES.get(result.type);
      return (fixed ? [fixed] : typesIn(attributes[result.type], count)).map(
        (type, i) => new Ref(this.inFunction ? `${name}:${result.name}:${i}` : `${name}:${position++}`, type),
      );
    });
    return { name, results };
  }

  /** Adds a node, and gives its first result. */
  op(operator: Operator, operands: Operands<Operand>, attributes?: Attributes): Ref {
    return this.node(operator, operands, attributes).results[0];
  }

  ref(operand: Operand | Ref | Tensor): Ref {
    if (operand instanceof Ref) return operand;
    if (!(operand instanceof Tensor)) throw new Error("An operand is not in this graph");
    const short = operand.size <= 32 && operand.dtype !== "string";
    const key = short ? `${operand.dtype} ${operand.shape} ${operand.bytes().join()}` : operand;
    const known = this.#constants.get(key);
    if (known) return known;
    const [ref] = this.node("Const", [], { dtype: { type: dataTypes[operand.dtype] }, value: operand }).results;
    this.#constants.set(key, ref);
    return ref;
  }
}
