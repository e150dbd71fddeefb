import { refuse } from "../../../graph/errors.js";
import type { Model } from "../../../graph/graph.js";
import type { Tensor } from "../../../graph/tensor.js";
import { encode } from "../../encode.js";
import type { Written } from "../../format.js";
import { countOps } from "../../op-counts.js";
import { savedModelLayout } from "../descriptor.js";
import { dataTypes } from "../dtypes.js";
import { metadataFiles } from "../metadata.js";
import { DataType, GraphDefSchema, SavedModelSchema } from "../schema/generated/tensorflow_pb.js";
import { writeBundle } from "./bundle.js";
import { FunctionWriter, type Library } from "./function-writer.js";
import { keywordsOf } from "./keywords.js";
import { type Callable, checkpointKey, type Input, objectGraphs, type Port, SIGNATURE } from "./objects.js";
import { callAttributes, servingGraph } from "./serving-graph.js";

/** The release whose ops the table describes, and the version of its graphs. */
const TENSORFLOW = { version: "2.19.0", producer: 2129, minConsumer: 12 };

/** Python's order of text: by code point. */
function sortedBy<P extends Port>(ports: readonly P[], key: (port: P) => string): P[] {
  const points = (port: P) => Array.from(key(port), (c) => String(c.codePointAt(0)).padStart(7, "0")).join("");
  return ports.toSorted((a, b) => (points(a) < points(b) ? -1 : 1));
}

const parameters = (w: FunctionWriter, inputs: readonly Port[]) =>
  inputs.map(({ name, type }) => w.parameter(dataTypes[type.dtype], type.shape, name));

/** The model itself, with its inputs and outputs in the source's order. */
function modelFunction(library: Library, { graph, ...names }: Model, weights: Map<Tensor, number>): Callable {
  const keywords = keywordsOf(names.inputs);
  const inputs = graph.inputs.map((type, i) => ({ name: names.inputs[i], type, ...keywords[i] }));
  const outputs = graph.outputs.map((type, i) => ({ name: names.outputs[i], type }));
  const w = new FunctionWriter(library, weights, true);
  const values = parameters(w, inputs);
  w.stateful = true;
  return { name: w.finish("model", w.inline(graph, values)), inputs, outputs };
}

/** TensorFlow flattens a dict in the order of its keys, so the signature's function takes and gives that order. */
function servingFunction(library: Library, model: Callable, weights: readonly Tensor[]): Callable {
  const inputs = sortedBy(model.inputs, ({ parameter }) => parameter);
  const outputs = sortedBy([...new Map(model.outputs.map((port) => [port.name, port])).values()], ({ name }) => name);
  const w = new FunctionWriter(library, new Map());
  const values = parameters(w, inputs);
  const handles = weights.map(() => w.parameter(DataType.DT_RESOURCE, []));
  const given = new Map(inputs.map((port, i) => [port, values[i]]));
  const operands = [...model.inputs.flatMap((port) => given.get(port) ?? []), ...handles];
  const { results } = w.node("StatefulPartitionedCall", [operands], callAttributes(model));
  const found = new Map(model.outputs.map((port, i) => [port, results[i]]));
  w.stateful = true;
  return {
    name: w.finish(
      SIGNATURE,
      outputs.flatMap((port) => found.get(port) ?? []),
    ),
    inputs,
    outputs,
  };
}

const keywordNotes = (inputs: readonly Input[]) =>
  inputs
    .filter(({ takesOwnName }) => !takesOwnName)
    .map(({ name, parameter }) => `In Python, pass the input "${name}" as ${parameter}. The signature keeps its name.`);

export async function writeSavedModel(model: Model, folder: string, library: Library): Promise<Written> {
  if ([...model.graph.inputs, ...model.graph.outputs].some(({ list }) => list)) {
    refuse("a SavedModel's inputs and outputs cannot be lists");
  }
  const read = new Map<Tensor, number>();
  const call = modelFunction(library, model, read);
  const weights = [...read.keys()];
  const serving = servingFunction(library, call, weights);
  const { nodes, signature, saverDef } = servingGraph(serving, weights);
  const { saved, tracked } = objectGraphs(serving, call, weights);

  const { version, ...versions } = TENSORFLOW;
  const metaGraph = {
    metaInfoDef: { tags: ["serve"], tensorflowVersion: version, strippedDefaultAttrs: true },
    graphDef: encode(GraphDefSchema, { node: nodes, library: { function: library.functions }, versions }),
    saverDef,
    signatureDef: [{ key: SIGNATURE, value: signature }],
    objectGraphDef: saved,
  };
  const checkpoint = new Map(weights.map((weight, i) => [checkpointKey(i), weight]));
  const files = [
    {
      path: `${folder}/${savedModelLayout.mainFile}`,
      chunks: [encode(SavedModelSchema, { savedModelSchemaVersion: 1n, metaGraphs: [metaGraph] })],
    },
    ...(await writeBundle(`${folder}/variables/variables`, checkpoint, tracked)),
    ...metadataFiles(folder, model.metadata ?? []),
  ];
  return {
    files,
    operators: countOps([...nodes.map(({ op }) => op), ...library.ops]),
    notes: keywordNotes(call.inputs),
  };
}
