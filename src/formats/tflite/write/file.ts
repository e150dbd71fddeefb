import { type Graph, type Model, Uses } from "../../../graph/graph.js";
import { isIdentity, permute, stridesOf } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { strided } from "../../../ops/strided.js";
import type { Written } from "../../format.js";
import { countOps } from "../../op-counts.js";
import type { Bulk } from "../flatbuffer/encoder.js";
import type { Builtin } from "../schema/builtins.js";
import { encodeModel, operatorCodeEntry, type SubGraphEntry } from "../schema/encode.js";
import { type PlaceholderSize, placeholderSizes } from "./placeholders.js";
import { SubgraphWriter } from "./subgraph.js";
import type { OpTable } from "./table.js";

/** What tells a TFLite file from a Circle file. */
export interface Profile {
  readonly identifier: string;
  readonly version: number;
  readonly ops: OpTable;
  /** Whose faults the file steers around. */
  readonly runtime: "litert" | "onert";
}

/** Constants up to this many bytes are shared by their contents; larger ones by their identity. */
const SMALL_CONSTANT = 256;

/** Collects what the subgraphs of one file share: op codes and buffers. */
export class FileWriter {
  readonly uses: Uses;
  readonly placeholder: PlaceholderSize;
  private readonly subgraphs: SubGraphEntry[] = [];
  private readonly codes = new Map<Builtin, { index: number; version: number }>();
  private readonly weights: Bulk[] = [];
  private readonly buffers = new Map<Tensor | string, number>();
  private readonly transposes = new Map<Tensor, Map<string, Tensor>>();

  constructor(
    readonly profile: Profile,
    graph: Graph,
  ) {
    this.uses = new Uses(graph);
    this.placeholder = placeholderSizes(graph);
  }

  opcode(name: Builtin, version: number): number {
    const code = this.codes.get(name) ?? { index: this.codes.size, version };
    code.version = Math.max(code.version, version);
    this.codes.set(name, code);
    return code.index;
  }

  buffer(tensor: Tensor): number {
    if (tensor.size === 0) return 0;
    const key = tensor.byteLength <= SMALL_CONSTANT ? tensor.bytes().join() : tensor;
    const index = this.buffers.get(key) ?? this.weights.push({ size: tensor.byteLength, chunk: tensor });
    this.buffers.set(key, index);
    return index;
  }

  /** One tensor for each weight and order, so that it is stored once. It is computed when it is written. */
  transposed(tensor: Tensor, perm: readonly number[]): Tensor {
    if (isIdentity(perm)) return tensor;
    const orders = this.transposes.get(tensor) ?? new Map<string, Tensor>();
    const shape = permute(tensor.shape, perm);
    const compute = () => strided(tensor.transient(), shape, permute(stridesOf(tensor.shape), perm));
    const result = orders.get(`${perm}`) ?? Tensor.deferred(tensor.dtype, shape, compute);
    this.transposes.set(tensor, orders.set(`${perm}`, result));
    return result;
  }

  /** Adds the subgraph that `build` writes, and gives its index. */
  subgraph(role: string, build: (w: SubgraphWriter) => SubGraphEntry): number {
    const index = this.subgraphs.push({}) - 1;
    this.subgraphs[index] = { ...build(new SubgraphWriter(this)), name: index === 0 ? role : `${role}_${index}` };
    return index;
  }

  static write(model: Model, path: string, profile: Profile): Written {
    const file = new FileWriter(profile, model.graph);
    file.subgraph("main", (w) => w.main(model));
    const [{ inputs = [], outputs = [] }] = file.subgraphs;
    const keyed = (names: readonly string[], tensors: readonly number[]) =>
      names.map((name, i) => ({ name, tensorIndex: tensors[i] }));
    const signature = {
      signatureKey: "serving_default",
      inputs: keyed(model.inputs, inputs),
      outputs: keyed(model.outputs, outputs),
    };
    const entry = {
      version: profile.version,
      description: "tensorferry",
      operatorCodes: [...file.codes].map(([name, { version }]) => operatorCodeEntry(name, version)),
      subgraphs: file.subgraphs,
      signatureDefs: [signature],
    };
    const builtins = [...file.codes.keys()];
    const operators = file.subgraphs.flatMap((subgraph) => subgraph.operators ?? []);
    return {
      files: [{ path, chunks: encodeModel(profile.identifier, entry, file.weights) }],
      operators: countOps(operators.map(({ opcodeIndex = 0 }) => builtins[opcodeIndex])),
    };
  }
}
