import { fromBinary } from "@bufbuild/protobuf";
import { type ModelProto, ModelProtoSchema, type TypeProto } from "onnx-buf";
import * as D from "../../../graph/dim.js";
import { InvalidModelError, refuse, TensorferryError, UsageError } from "../../../graph/errors.js";
import type { Model, Value } from "../../../graph/graph.js";
import type { ReadOptions, Source } from "../../format.js";
import { type DeclaredSize, Inputs } from "../../interface.js";
import { isBlocked } from "../../reading/blocked.js";
import { Reading } from "../../reading/reading.js";
import { didYouMean } from "../../suggest.js";
import { readMetadata } from "../metadata.js";
import { type Body, defaultOpset, link, type Slot } from "./link.js";
import { type Operand, Optional } from "./operand.js";
import { translators } from "./ops/index.js";
import { Scheduler } from "./schedule.js";
import { dtypeOf } from "./tensors.js";
import { Walk } from "./walk.js";

export const supportedOps: readonly string[] = ["If", ...translators.keys()].sort();

const NEWEST_OPSET = 29;

function decode({ folder, file }: Source): ModelProto {
  const bytes = folder.read(file);
  try {
    return fromBinary(ModelProtoSchema, bytes, { readUnknownFields: false });
  } catch (error) {
    throw new InvalidModelError(`${file} is cut off or damaged, or is no ONNX model (${(error as Error).message})`);
  }
}

function linked(proto: ModelProto, source: Source): Body {
  // The opsets stand behind the graph in the file, so a cut at the graph's very end takes just them.
  if (!proto.graph?.output.length || proto.opsetImport.length === 0) {
    throw new InvalidModelError(`${source.file} is cut off, or is no ONNX model: it lacks a graph, outputs or opsets`);
  }
  const opset = defaultOpset(proto.opsetImport) ?? NEWEST_OPSET;
  if (opset > NEWEST_OPSET) {
    refuse(
      `the model has opset ${opset}, and the newest supported is ${NEWEST_OPSET}`,
      `Export it with that opset or an older one, or bring it there with onnx.version_converter`,
    );
  }
  return link(proto.graph, proto, opset);
}

function named(main: Body, flag: string, names: readonly string[]): Slot[] {
  return names.map((name, i) => {
    const slot = main.names.get(name);
    if (!slot)
      throw new UsageError(
        `${flag} ${name}: the model has no value of that name${didYouMean(name, main.names.keys())}`,
      );
    if (names.indexOf(name) !== i) throw new UsageError(`${flag} names ${name} twice`);
    return slot;
  });
}

/** The graph between the values that the options name. Cutting outputs drops the inputs that only others needed. */
function cut(main: Body, { inputs, outputs }: ReadOptions): Body {
  const body = {
    ...main,
    inputs: inputs ? named(main, "--inputs", inputs) : main.inputs,
    outputs: outputs ? named(main, "--outputs", outputs) : main.outputs,
  };
  if (!inputs && !outputs) return body;
  const scheduler = new Scheduler();
  const lacking = scheduler.plan(body).captured.filter((slot) => main.inputs.includes(slot));
  if (lacking.length)
    throw new UsageError(`--inputs: the outputs also need ${lacking.map(({ name }) => name).join(", ")}`);
  return inputs ? body : { ...body, inputs: body.inputs.filter((slot) => scheduler.needed.has(slot)) };
}

function declaredTensor(type: TypeProto | undefined): { elementType: number; sizes?: DeclaredSize[] } | undefined {
  if (!type?.value.case) return undefined;
  if (type.value.case === "optionalType") return declaredTensor(type.value.value.elemType);
  if (type.value.case !== "tensorType")
    refuse(`only tensors can be inputs, and this is a ${type.value.case.replace(/Type$/, "")}`);
  const { elemType, shape } = type.value.value;
  return {
    elementType: elemType,
    sizes: shape?.dim.map(({ value }) => (value.case === "dimValue" ? Number(value.value) : value.value)),
  };
}

/** Applies `check` to each, and lists all its refusals in one error. */
function eachOrRefuse<T>(kind: string, slots: readonly Slot[], check: (slot: Slot, index: number) => T): T[] {
  const reading = new Reading("node");
  const results = slots.map((slot, index) => reading.node({ op: kind, name: slot.name }, () => check(slot, index)));
  if (results.some(isBlocked)) throw reading.error();
  return results.filter((result): result is T => !isBlocked(result));
}

function asOutput(operand: Operand, { declared }: Slot): Value {
  if (operand instanceof Optional || operand.list) {
    refuse("only tensors can be outputs, and not sequences or optionals", "Name the tensors before it with --outputs");
  }
  // Narrow types are widened inside the graph, which must not show at its edge.
  if (declared?.value.case === "tensorType" && declared.value.value.elemType) dtypeOf(declared.value.value.elemType);
  return operand;
}

/** The type of a value inside the graph: as inference finds it, or else as the file declares it. */
function innerType(main: Body, slot: Slot, source: Source) {
  const declared = declaredTensor(slot.declared);
  const hint = declared?.elementType ? { dtype: dtypeOf(declared.elementType), sizes: declared.sizes } : undefined;
  try {
    const [{ dtype, shape }] = translate({ ...main, outputs: [slot] }, main, source, {}).graph.outputs;
    const sizes = shape.map((size, axis) =>
      typeof size === "number" ? size : (D.nameOf(size) ?? hint?.sizes?.[axis]),
    );
    return { dtype, sizes };
  } catch (error) {
    if (!(error instanceof TensorferryError)) throw error;
    if (hint) return hint;
    throw new UsageError(
      `--inputs ${slot.name}: the file does not declare its type, and the ops before it cannot be read`,
    );
  }
}

function inputType(slot: Slot) {
  const declared = declaredTensor(slot.declared);
  if (!declared) throw new InvalidModelError(`The input "${slot.name}" has no type`);
  return { dtype: dtypeOf(declared.elementType), sizes: declared.sizes };
}

function translate(body: Body, main: Body, source: Source, options: ReadOptions): Model {
  const walk = new Walk(new Scheduler(), source.folder, options.allowEmpty, options.onProgress);
  const inputs = new Inputs(walk.b, options);
  const original = new Set(main.inputs);
  eachOrRefuse("input", body.inputs, (slot) => {
    const { dtype, sizes } = original.has(slot) ? inputType(slot) : innerType(main, slot, source);
    if (slot.declared?.value.case === "optionalType")
      walk.note(`The input ${slot.name} was optional, and now has to be given.`);
    walk.bind(slot, inputs.add(slot.name, dtype, sizes));
  });
  const names = inputs.finish();
  const results = walk.readMain(body);
  const graph = walk.b.finish(eachOrRefuse("output", body.outputs, (slot, index) => asOutput(results[index], slot)));
  return {
    graph,
    inputs: names,
    outputs: body.outputs.map(({ name }) => name),
    states: [],
    roundsActivations: walk.roundsActivations,
    notes: [...walk.notes],
  };
}

export function readOnnx(source: Source, options: ReadOptions): Model {
  const proto = decode(source);
  const main = linked(proto, source);
  return { ...translate(cut(main, options), main, source, options), metadata: readMetadata(proto) };
}
