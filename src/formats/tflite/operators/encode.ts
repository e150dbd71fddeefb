/** Serialises an operator graph. Nothing is decided here but the numbers of op codes and buffers. */
import { isStatic } from "../../../graph/shape.js";
import type { Tensor } from "../../../graph/tensor.js";
import type { Chunk } from "../../format.js";
import type { Bulk } from "../flatbuffer/encoder.js";
import type { Builtin } from "../schema/builtins.js";
import {
  encodeModel,
  type OperatorEntry,
  operatorCodeEntry,
  optionsEntry,
  type SubGraphEntry,
  type TensorEntry,
} from "../schema/encode.js";
import {
  calledSubgraphs,
  type Operator,
  type OperatorGraph,
  type OperatorTensor,
  type Port,
  type Subgraph,
  tensorsByOperator,
} from "./graph.js";

/** Constants up to this many bytes share a buffer by their contents; larger ones by their identity. */
const SMALL_CONSTANT = 256;

/** What the subgraphs of a file share. Each entry is numbered when it is first asked for. */
class SharedTables {
  readonly codes = new Map<Builtin, { index: number; version: number }>();
  readonly weights: Bulk[] = [];
  readonly #buffers = new Map<Tensor | string, number>();

  /** A builtin has one code, with the highest version that any of its operators needs. */
  opcode({ name, version }: Operator): number {
    const code = this.codes.get(name) ?? { index: this.codes.size, version };
    code.version = Math.max(code.version, version);
    this.codes.set(name, code);
    return code.index;
  }

  buffer({ data }: OperatorTensor): number {
    if (!data || data.size === 0) return 0;
    const known = this.#buffers.get(data);
    if (known !== undefined) return known;
    const key = data.byteLength <= SMALL_CONSTANT ? data.bytes().join() : data;
    const index = this.#buffers.get(key) ?? this.weights.push({ size: data.byteLength, chunk: data });
    this.#buffers.set(key, index).set(data, index);
    return index;
  }
}

/** Numbers both in the order in which a run needs them, so that a loop's weights lie between its neighbours'. */
function sharedTablesOf({ subgraphs }: OperatorGraph): SharedTables {
  const tables = new SharedTables();
  const visited = new Set<Subgraph>();
  const visit = (subgraph: Subgraph) => {
    if (visited.has(subgraph)) return;
    visited.add(subgraph);
    const tensors = tensorsByOperator(subgraph);
    for (const [i, operator] of subgraph.operators.entries()) {
      for (const index of calledSubgraphs(operator)) visit(subgraphs[index]);
      for (const tensor of tensors[i]) tables.buffer(tensor);
      tables.opcode(operator);
    }
  };
  subgraphs.forEach(visit);
  return tables;
}

function tensorEntry(tensor: OperatorTensor, tables: SharedTables): TensorEntry {
  const { name, type, shape, placeholder, quantization, isVariable } = tensor;
  if (type === "UNKNOWN") throw new Error(`"${name}" has a type that cannot be written`);
  const sizes = (dynamic: number) => shape.map((size) => (typeof size === "number" ? size : dynamic));
  return {
    name,
    type,
    shape: placeholder ?? sizes(1),
    shapeSignature: isStatic(shape) ? undefined : sizes(-1),
    hasRank: true,
    buffer: tables.buffer(tensor),
    quantization,
    isVariable,
  };
}

function subgraphEntry(subgraph: Subgraph, tables: SharedTables): SubGraphEntry {
  const numbers = new Map<OperatorTensor | undefined, number>(subgraph.tensors.map((tensor, i) => [tensor, i]));
  const numbered = (tensors: Operator["inputs"]) => tensors.map((tensor) => numbers.get(tensor) ?? -1);
  const operatorEntry = (operator: Operator): OperatorEntry => ({
    opcodeIndex: tables.opcode(operator),
    inputs: numbered(operator.inputs),
    outputs: numbered(operator.outputs),
    ...optionsEntry(operator.name, operator.options),
  });
  return {
    name: subgraph.name,
    tensors: subgraph.tensors.map((tensor) => tensorEntry(tensor, tables)),
    inputs: numbered(subgraph.inputs),
    operators: subgraph.operators.map(operatorEntry),
    outputs: numbered(subgraph.outputs),
  };
}

/** The file as chunks, of which the weights are the graph's own tensors. It takes builtin operators only. */
export function encodeOperatorGraph(graph: OperatorGraph): Chunk[] {
  const tables = sharedTablesOf(graph);
  const subgraphs = graph.subgraphs.map((subgraph) => subgraphEntry(subgraph, tables));
  const tensorMaps = (ports: readonly Port[], tensors: readonly number[] = []) =>
    ports.map(({ name, position }) => ({ name, tensorIndex: tensors[position] }));
  const signatureDefs = graph.signatures.map(({ key, subgraph, inputs, outputs }) => ({
    signatureKey: key,
    subgraphIndex: subgraph,
    inputs: tensorMaps(inputs, subgraphs[subgraph].inputs),
    outputs: tensorMaps(outputs, subgraphs[subgraph].outputs),
  }));
  const operatorCodes = [...tables.codes].map(([name, { version }]) => operatorCodeEntry(name, version));
  const metadata = graph.metadata?.map(({ name, data }) => ({
    name,
    buffer: tables.weights.push({ size: data.length, chunk: data }),
  }));
  const { identifier, version, description } = graph;
  const model = { version, description, operatorCodes, subgraphs, metadata, signatureDefs };
  return encodeModel(identifier, model, tables.weights);
}
