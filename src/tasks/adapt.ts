/** Changes to a model's interface and packaging that the command lines of other converters ask for. */
import { Zip, ZipPassThrough } from "fflate";
import type { FileContents, ReadOptions } from "../formats/format.js";
import type { ModelFile } from "../formats/model-file.js";
import { didYouMean } from "../formats/suggest.js";
import { nameOf } from "../graph/dim.js";
import { extremes } from "../graph/dtype.js";
import { OutputError, UsageError } from "../graph/errors.js";
import { contents, type Model, Uses, type Value } from "../graph/graph.js";
import { permute } from "../graph/shape.js";
import { Builder } from "../ops/builder/builder.js";
import { definitionOf } from "../ops/index.js";
import type { Rule } from "../passes/rewrite.js";

/** An input or output, by its name or position. */
type Choice = string | number;

function indexOf(choice: Choice, names: readonly string[], side: string): number {
  const index = typeof choice === "number" ? choice : names.indexOf(choice);
  if (index >= 0 && index < names.length) return index;
  const hint = didYouMean(String(choice), names);
  throw new UsageError(`The model has no ${side} ${choice}${hint}. Its ${side}s are: ${names.join(", ")}`);
}

/** Reads a model with each input's first dimension at 1, where that is dynamic. */
export async function singleBatch(source: ModelFile, options: ReadOptions): Promise<Model> {
  const model = await source.read(options);
  const firsts = model.graph.inputs.flatMap(({ shape: [first] }) =>
    typeof first === "object" ? (nameOf(first) ?? []) : [],
  );
  return firsts.length > 0
    ? source.read({ ...options, dims: { ...options.dims, ...Object.fromEntries(firsts.map((name) => [name, 1])) } })
    : model;
}

/** Gives the first inputs and outputs these names. */
export function rename(model: Model, inputs: readonly string[], outputs: readonly string[]): Model {
  const renamed = (old: readonly string[], names: readonly string[], side: string) => {
    const all = old.map((name, index) => names[index] ?? name);
    if (names.length > old.length) throw new UsageError(`There are ${names.length} names for ${old.length} ${side}s`);
    if (new Set(all).size < all.length)
      throw new UsageError(`Two ${side}s would have the same name: ${all.join(", ")}`);
    return all;
  };
  return {
    ...model,
    inputs: renamed(model.inputs, inputs, "input"),
    outputs: renamed(model.outputs, outputs, "output"),
  };
}

export function selectOutputs(model: Model, choices: readonly Choice[]): Model {
  const kept = choices.map((choice) => indexOf(choice, model.outputs, "output"));
  const b = new Builder({ after: model.graph });
  const results = b.inline(
    model.graph,
    model.graph.inputs.map((input) => b.input(input, input.name)),
  );
  return { ...model, graph: b.finish(permute(results, kept)), outputs: permute(model.outputs, kept) };
}

/** The model takes and gives these NHWC tensors as NCHW. */
export function channelsFirst(model: Model, inputs: readonly Choice[], outputs: readonly Choice[]): Model {
  if (inputs.length + outputs.length === 0) return model;
  const { graph } = model;
  const images = (choices: readonly Choice[], names: readonly string[], values: readonly Value[], side: string) =>
    choices.map((choice) => {
      const index = indexOf(choice, names, side);
      if (values[index].rank === 4) return index;
      throw new UsageError(`--${side}s-as-nchw needs rank 4, and ${names[index]} has rank ${values[index].rank}`);
    });
  const turnedInputs = images(inputs, model.inputs, graph.inputs, "input");
  const turnedOutputs = images(outputs, model.outputs, graph.outputs, "output");
  const toNchw = [0, 3, 1, 2];
  const toNhwc = [0, 2, 3, 1];

  const b = new Builder({ after: graph });
  const operands = graph.inputs.map((input, index) =>
    turnedInputs.includes(index)
      ? b.transpose(b.input({ dtype: input.dtype, shape: permute(input.shape, toNchw) }), toNhwc)
      : b.input(input, input.name),
  );
  const results = b
    .inline(graph, operands)
    .map((y, index) => (turnedOutputs.includes(index) ? b.transpose(y, toNchw) : y));
  return { ...model, graph: b.finish(results) };
}

/**
 * Computes in floats throughout, and takes and gives floats in place of quantised tensors. Where a value was quantised,
 * it is only clipped to the same range, which is how a quantised model states its ReLUs.
 */
export function dequantize(model: Model): Model {
  const { graph } = model;
  const uses = new Uses(graph);
  // Follows a value through the ops that only move its elements.
  const isQuantised = (input: Value) => {
    const reached = new Set([input]);
    for (const value of reached) {
      for (const node of uses.readers(value).filter(({ inputs }) => inputs[0] === value)) {
        if (node.op === "dequantize") return true;
        if (definitionOf(node).moves) for (const output of node.outputs) reached.add(output);
      }
    }
    return false;
  };
  const rule: Rule = (b, call) => {
    const [x, scale, zero] = call.inputs;
    if (call.op === "dequantize")
      return x.dtype === scale.dtype ? x : definitionOf(call).decompose?.(b, call.inputs, call.attrs);
    if (call.op !== "quantize") return undefined;
    const [low, high] = extremes(zero.dtype).map(
      (end) => (Number(end) - contents(zero).map(Number)[0]) * contents(scale).map(Number)[0],
    );
    return b.clip(x, low, high);
  };
  const b = new Builder({ after: graph });
  const inputs = graph.inputs.map((x) => b.input(isQuantised(x) ? { dtype: "float32", shape: x.shape } : x, x.name));
  return { ...model, graph: b.finish(b.inline(graph, inputs, rule)) };
}

const archivedName = "__MODEL_PROTO.onnx";

/** One uncompressed zip, which holds the ONNX file under the name that tf2onnx gives it, and any external data. */
export function largeModelArchive(files: readonly FileContents[], name: string): FileContents[] {
  function* chunks() {
    const ready: Uint8Array[] = [];
    let size = 0;
    const archive = new Zip((error, chunk) => {
      size += chunk?.length ?? 0;
      if (error || size >= 2 ** 32)
        throw new OutputError("--large_model writes at most 4 GB. Leave it out, to get an external data file");
      ready.push(chunk);
    });
    for (const file of files) {
      const entry = new ZipPassThrough(file.path === name ? archivedName : file.path);
      entry.mtime = new Date(1980, 0, 2);
      archive.add(entry);
      for (const chunk of file.chunks) {
        entry.push(chunk);
        yield* ready.splice(0);
      }
      entry.push(new Uint8Array(), true);
    }
    archive.end();
    yield* ready;
  }
  return [{ path: name, chunks: chunks() }];
}
