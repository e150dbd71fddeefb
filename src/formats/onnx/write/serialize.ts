/** Collected graphs as an ONNX file, with the weights in a second file if one cannot hold them. */

import {
  AttributeProtoSchema,
  AttributeProto_AttributeType as AttributeType,
  GraphProtoSchema,
  ModelProtoSchema,
  NodeProtoSchema,
} from "onnx-buf";
import { refuse } from "../../../graph/errors.js";
import type { Annotation } from "../../../graph/graph.js";
import type { Tensor } from "../../../graph/tensor.js";
import { encode } from "../../encode.js";
import type { Chunk, OutputFile, Written } from "../../format.js";
import { countOps } from "../../op-counts.js";
import { metadataFields } from "../metadata.js";
import { byteLength, embed } from "./chunks.js";
import { type Declared, GraphWriter, type ModelWriter, type OnnxNode } from "./graph-writer.js";
import { LongList, longListChunks } from "./long-lists.js";
import { attribute, externalTensor, inlineTensor, valueInfo } from "./protos.js";

/** Protobuf's parsers take no more. */
const MAX_MESSAGE_BYTES = 2 ** 31 - 1;
/** Smaller tensors stay in the model, where shape inference can read them. */
const MIN_EXTERNAL_BYTES = 1024;
/** A page, so that a runtime can map the weights into memory. */
const EXTERNAL_ALIGNMENT = 4096;

/** The oldest IR version that goes with the opset, so that the oldest runtimes that have the opset load the file. */
const irVersion = (opset: number) => 6 + [12, 15, 19, 21, 23, 24, 25].filter((first) => first <= opset).length;

type Initializers = (graph: GraphWriter) => Chunk[];

function nodeChunks({ attributes, ...node }: OnnxNode, initializers: Initializers): Chunk[] {
  const entries = Object.entries(attributes);
  const plain = entries.flatMap(([name, value]) =>
    value === undefined || value instanceof GraphWriter || value instanceof LongList ? [] : [attribute(name, value)],
  );
  const large = entries.flatMap(([name, value]) => {
    if (value instanceof LongList) return embed(NodeProtoSchema.field.attribute, longListChunks(name, value));
    if (!(value instanceof GraphWriter)) return [];
    const graph = embed(AttributeProtoSchema.field.g, graphChunks(value, initializers));
    return embed(NodeProtoSchema.field.attribute, [
      encode(AttributeProtoSchema, { name, type: AttributeType.GRAPH }),
      ...graph,
    ]);
  });
  return embed(GraphProtoSchema.field.node, [encode(NodeProtoSchema, { ...node, attribute: plain }), ...large]);
}

function graphChunks(graph: GraphWriter, initializers: Initializers): Chunk[] {
  const declare = ({ name, type }: Declared) => valueInfo(name, type);
  const declarations = encode(GraphProtoSchema, {
    name: graph.name,
    input: graph.inputs.map(declare),
    output: graph.outputs.map(declare),
    valueInfo: Array.from(graph.computed, ([name, type]) => valueInfo(name, type)),
  });
  return [...graph.nodes.flatMap((node) => nodeChunks(node, initializers)), declarations, ...initializers(graph)];
}

/** These do not store results that are left off. The others keep their names, as TensorRT takes only one without. */
const OPTIONAL_RESULTS = new Set(["LSTM", "GRU", "RNN"]);

/** Drops the nodes whose results the way of writing another made needless, and adds the names that are read to `needed`. */
function prune(graph: GraphWriter, needed: Set<string>): void {
  for (const { name } of graph.outputs) needed.add(name);
  const kept = graph.nodes.toReversed().filter(({ opType, input, output, attributes }) => {
    if (!output.some((name) => name && needed.has(name))) {
      for (const name of output) graph.computed.delete(name);
      return false;
    }
    if (OPTIONAL_RESULTS.has(opType)) {
      for (const name of output.splice(output.findLastIndex((each) => needed.has(each)) + 1))
        graph.computed.delete(name);
    }
    for (const name of input) needed.add(name);
    for (const value of Object.values(attributes)) if (value instanceof GraphWriter) prune(value, needed);
    return true;
  });
  graph.nodes = kept.reverse();
}

function modelChunks(
  model: ModelWriter,
  main: GraphWriter,
  metadata: readonly Annotation[],
  store: (name: string, tensor: Tensor) => Chunk[],
): Chunk[] {
  const stored = new Map<GraphWriter, Chunk[]>();
  for (const { name, tensor, home } of model.initializers.values()) {
    const chunks = stored.get(home) ?? [];
    stored.set(home, chunks);
    chunks.push(...embed(GraphProtoSchema.field.initializer, store(name, tensor)));
  }
  const { fields, graphDoc } = metadataFields(metadata);
  const header = encode(ModelProtoSchema, {
    ...fields,
    irVersion: BigInt(irVersion(model.opset)),
    producerName: "tensorferry",
    opsetImport: [["", model.opset] as const, ...model.domains].map(([domain, version]) => ({
      domain,
      version: BigInt(version),
    })),
  });
  const description = encode(GraphProtoSchema, { docString: graphDoc });
  const body = graphChunks(main, (graph) => stored.get(graph) ?? []);
  return [header, ...embed(ModelProtoSchema.field.graph, [...body, description])];
}

function* opTypes(graph: GraphWriter): Generator<string> {
  for (const { opType, attributes } of graph.nodes) {
    yield opType;
    for (const value of Object.values(attributes)) if (value instanceof GraphWriter) yield* opTypes(value);
  }
}

export function serialize(
  model: ModelWriter,
  main: GraphWriter,
  path: string,
  metadata: readonly Annotation[],
): Written {
  const needed = new Set<string>();
  prune(main, needed);
  for (const [key, { name }] of model.initializers) if (!needed.has(name)) model.initializers.delete(key);
  return { files: filesOf(model, main, path, metadata), operators: countOps(opTypes(main)) };
}

function filesOf(model: ModelWriter, main: GraphWriter, path: string, metadata: readonly Annotation[]): OutputFile[] {
  const whole = modelChunks(model, main, metadata, inlineTensor);
  if (byteLength(whole) <= MAX_MESSAGE_BYTES) return [{ path, chunks: whole }];

  const weights = { path: `${path}.data`, chunks: [] as Chunk[] };
  let end = 0;
  const chunks = modelChunks(model, main, metadata, (name, tensor) => {
    if (tensor.byteLength < MIN_EXTERNAL_BYTES) return inlineTensor(name, tensor);
    const offset = Math.ceil(end / EXTERNAL_ALIGNMENT) * EXTERNAL_ALIGNMENT;
    weights.chunks.push(new Uint8Array(offset - end), tensor);
    end = offset + tensor.byteLength;
    return externalTensor(name, tensor, weights.path, offset);
  });
  if (byteLength(chunks) > MAX_MESSAGE_BYTES)
    refuse("even without its weights, the graph is past ONNX's limit of 2 GB");
  return [{ path, chunks }, weights];
}
