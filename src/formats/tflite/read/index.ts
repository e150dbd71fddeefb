/** Reads TFLite and Circle files. */

import { refuse, TypeMismatch } from "../../../graph/errors.js";
import { type Model, nextState, Value } from "../../../graph/graph.js";
import type { Reader, ReadOptions, Source } from "../../format.js";
import { Inputs } from "../../interface.js";
import { isBlocked } from "../../reading/blocked.js";
import { startEntry } from "../../starts.js";
import { decodeModel } from "../schema/decode.js";
import { customOpsOf } from "./custom/index.js";
import { Frame } from "./frame.js";
import { Resources } from "./memory.js";
import { metadataOf } from "./metadata.js";
import { placeOf, refusalOf } from "./operators.js";
import { FileReading } from "./reading.js";
import { chooseEntry, claimName, type Entry, type Port } from "./signature.js";
import { declaredShape, dtypeOf, isComplex, scalingOf } from "./tensors.js";

export { supportedOps } from "./operators.js";

const open = ({ folder, file: name }: Source) =>
  decodeModel({ name, size: folder.size(name), read: (offset, length) => folder.read(name, offset, length) });

export const listSignatures = (source: Source): { tags: string[]; signatures: string[] }[] => [
  { tags: [], signatures: open(source).signatureDefs.map((signature) => signature.signatureKey) },
];

export const readTflite: Reader = async (source, options) => {
  const file = open(source);
  const entry = chooseEntry(file, options);
  const customOps = await customOpsOf(file);
  const resources = new Resources();
  const cut = options.inputs || options.outputs ? file.subgraphs[entry.subgraph] : undefined;
  try {
    // Which variables are state shows only as they are used, but their inputs have to be declared first.
    for (;;) {
      const model = readOnce(new FileReading(file, customOps, resources, cut), entry, options);
      if (model) return { ...model, metadata: await metadataOf(file, source) };
    }
  } catch (error) {
    throw error instanceof TypeMismatch ? file.damaged(error.message) : error;
  }
};

/** Gives nothing if it found out more about the variables than it began with. */
function readOnce(reading: FileReading, entry: Entry, options: ReadOptions): Model | undefined {
  const { file, resources } = reading;
  const graph = file.subgraphs[entry.subgraph];
  const known = resources.discoveries;
  const inputs = new Inputs(reading.b, options);
  const declaration = ({ name, tensor }: Port) => {
    const declared = graph.tensors[tensor];
    if (isComplex(declared)) refuse(`"${name}" is complex, which no input or output can be`);
    const scaling = scalingOf(declared);
    if (scaling)
      reading.notes.add(
        `"${name}" is quantised: it stands for ${scaling.scale.numbers()} × (value - ${scaling.zero.numbers()}).`,
      );
    // Older files do not tell a scalar from a tensor of unknown rank.
    const unranked = declared.shape.length === 0 && !declared.hasRank && graph.tensors.some((other) => other.hasRank);
    return [name, dtypeOf(declared.type), unranked ? undefined : declaredShape(declared)] as const;
  };
  const args = entry.inputs.map((port) => inputs.add(...declaration(port)));
  for (const port of entry.outputs) declaration(port);
  const states = declareStates(reading, entry, inputs);

  const frame = new Frame(reading, [entry.subgraph], new Map());
  let results: Value[] | undefined;
  try {
    const [given, wanted] = [entry.inputs, entry.outputs].map((ports) => ports.map((port) => port.tensor));
    results = frame
      .run(given, args, wanted)
      .map((slot) => (slot instanceof Value && !slot.list ? slot : refuse("an output is a resource or a list")));
  } catch (error) {
    if (!isBlocked(error)) throw error;
    listUnknownOps(reading, entry);
  }
  for (const [variable, value] of frame.memory) resources.widen(variable, value);
  if (resources.discoveries > known) return undefined;
  if (!results) throw reading.error();

  const next = [...reading.states.keys()].map((variable) => frame.load(variable));
  return {
    graph: reading.b.finish([...results, ...next]),
    inputs: inputs.finish(),
    outputs: [...entry.outputs.map((port) => port.name), ...states.map((name) => nextState(name))],
    states,
    starts: new Map(
      [...reading.states].flatMap(([{ initial }, input], i) => startEntry(states[i], input, initial?.constant)),
    ),
    roundsActivations: reading.roundsActivations,
    notes: [...reading.notes],
  };
}

function declareStates(reading: FileReading, entry: Entry, inputs: Inputs): string[] {
  const taken = new Set([...inputs.names, ...entry.outputs.map((port) => port.name.replace(/_next$/, ""))]);
  return reading.resources.assignedIn(entry.subgraph).flatMap((variable) => {
    if (!variable.inherited || !variable.type) return [];
    const name = claimName(taken, variable.name || "state");
    reading.states.set(variable, inputs.add(name, variable.type.dtype, variable.type.shape));
    return [name];
  });
}

/** A subgraph whose caller is blocked may never have been entered. */
function listUnknownOps(reading: FileReading, entry: Entry): void {
  const { file } = reading;
  const entries = new Set([entry.subgraph, ...file.signatureDefs.map((signature) => signature.subgraphIndex)]);
  for (const graph of file.subgraphs.filter((_, index) => !entries.has(index))) {
    for (const operator of graph.operators) {
      const refusal = refusalOf(file.operatorCodes[operator.opcodeIndex], reading.customOps);
      if (refusal) reading.block(placeOf(file, graph, operator), refusal);
    }
  }
}
