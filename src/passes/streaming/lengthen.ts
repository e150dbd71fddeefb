/** Types a graph for a long sequence of whole chunks, and finds its scans. */
import * as D from "../../graph/dim.js";
import { isFloat } from "../../graph/dtype.js";
import { UnsupportedError } from "../../graph/errors.js";
import {
  type Call,
  contents,
  type Graph,
  isControl,
  type Model,
  producedBy,
  splatOf,
  type Value,
} from "../../graph/graph.js";
import { isElementwise } from "../../ops/axes/queries.js";
import { Builder } from "../../ops/builder/builder.js";
import { asArray, type OneOrMore } from "../../ops/definition.js";
import { inferTypes } from "../../ops/infer.js";
import type { RecurrentOp } from "../../ops/recurrent.js";
import { structuringPasses } from "../pipeline.js";
import { runPasses } from "../runner.js";
import { ensureAlikeWhenShort, type Retyped } from "./short-sequences.js";
import { CALLS, type Chunks, gcd, grows, missingFactor, Timeline } from "./timeline.js";

export interface Lengthened {
  /** It has a further, last input, of which only the size counts: that is the number of calls. */
  readonly graph: Graph;
  readonly timeline: Timeline;
  readonly notes: readonly string[];
}

/** Sizes stay symbolic only while they cannot wrap. A tensor that is this wide tells the builder that there are few calls. */
const WIDTH = 2 ** 24;

/** table[:time], as for learnt positions, would be all of the table. It becomes the table's rows at those positions. */
function rowsOfTable(b: Builder, { inputs: [table, starts, ends], attrs }: Call<"slice">, notes: Set<string>) {
  const reaches = (axis: number, i: number) => grows(contents(ends)[i]) && !grows(table.shape[axis]);
  const i = attrs.axes.findIndex(reaches);
  if (i < 0 || !D.atMost(0, contents(starts)[i]) || !D.atMost(0, contents(ends)[i])) return undefined;
  const axis = attrs.axes[i];
  const size = table.shape[axis];
  notes.add(`${b.origin} reads a table of ${size} positions. Past its end, the last one is repeated.`);
  const rest = b.op("slice", [table, b.dims(contents(starts).with(i, 0)), b.dims(contents(ends).with(i, size))], {
    ...attrs,
    steps: attrs.steps.with(i, 1),
  });
  return b.gather(
    rest,
    b.min(b.range(contents(starts)[i], contents(ends)[i], attrs.steps[i]), b.dim(D.sub(size, 1))),
    axis,
  );
}

/** A range of floats up to a size has no symbolic length. One of integers has. */
function wholeRange(b: Builder, { inputs: [start, limit, step] }: Call<"range">): Value | undefined {
  const size = producedBy(limit, "cast")?.inputs[0].symbolic?.[0] ?? 0;
  const [first = Number.NaN, stride = Number.NaN] = [start, step].map(splatOf);
  const isWhole = isFloat(limit.dtype) && grows(size) && [first, stride].every(Number.isInteger);
  return isWhole ? b.cast(b.range(first, size, stride), limit.dtype) : undefined;
}

/** The one size that fills a value, as in the lengths that exporters give a layer whose sequences are all whole. */
function sizeThroughout(x: Value): D.Dim | undefined {
  const [first, ...others] = (producedBy(x, "broadcast", "tile")?.inputs[0] ?? x).symbolic ?? [];
  return first !== undefined && grows(first) && others.every((size) => D.same(size, first)) ? first : undefined;
}

/** An op on such a value works on the one size, and so a comparison is settled. */
function onOneSize(b: Builder, call: Call): Value | undefined {
  const isPointwise = isElementwise(call) || ["squeeze", "unsqueeze"].includes(call.op);
  if (!isPointwise || !call.inputs.some((x) => !x.symbolic && sizeThroughout(x))) return undefined;
  const scalars = call.inputs.flatMap((x) => {
    const size = sizeThroughout(x) ?? splatOf(x);
    return size === undefined || isFloat(x.dtype) ? [] : b.cast(b.dim(size), x.dtype);
  });
  const [{ shape }] = inferTypes(call);
  if (scalars.length < call.inputs.length || !shape.every(D.isKnown)) return undefined;
  return b.broadcast(isElementwise(call) ? b.emit({ ...call, inputs: scalars })[0] : scalars[0], shape);
}

function withoutFullLengths(b: Builder, call: Call<RecurrentOp>) {
  const { inputs, attrs } = call;
  const length = attrs.masking === "lengths" ? sizeThroughout(inputs[inputs.length - 1]) : undefined;
  if (length === undefined || !D.same(length, inputs[0].shape[0])) return undefined;
  return b.emit({ ...call, inputs: inputs.slice(0, -1), attrs: { ...attrs, masking: "none" } } as Call);
}

function withLengthKnown(b: Builder, call: Call): OneOrMore<Value> | undefined {
  if (call.op === "lstm" || call.op === "gru" || call.op === "rnn") return withoutFullLengths(b, call);
  return call.op === "range" ? wholeRange(b, call) : onOneSize(b, call);
}

function lengthen(model: Model, chunks: Chunks): Lengthened & { retyped: readonly Retyped[] } {
  const timeline = new Timeline(chunks);
  const notes = new Set<string>();
  const b = new Builder({ after: model.graph });
  const inputs = model.graph.inputs.map((input) =>
    b.input({ ...input, shape: input.shape.map((size) => timeline.lengthened(size)) }, input.name),
  );
  b.input({ dtype: "bool", shape: [CALLS, WIDTH] });
  const retyped: Retyped[] = [];
  const outputs = b.inline(model.graph, inputs, (_, call, node) => {
    if (isControl(call)) return undefined;
    const rows = call.op === "slice" ? rowsOfTable(b, call, notes) : undefined;
    const results = asArray(rows ?? withLengthKnown(b, call) ?? b.emit(call));
    retyped.push({ node, results, isTable: rows !== undefined });
    return results;
  });
  const { graph } = runPasses({ ...model, graph: b.finish(outputs) }, structuringPasses);
  return { graph, timeline, notes: [...notes], retyped };
}

/** The first node whose results would differ in size from call to call. */
function firstUneven({ nodes }: Graph) {
  for (const node of nodes) {
    const factors = node.outputs.flatMap(({ shape }) => shape.map(missingFactor));
    const factor = factors.find((each) => each > 1);
    if (factor) return { node, factor };
  }
  return undefined;
}

const scaled = (chunks: Chunks, scale: (steps: number) => number): Chunks =>
  new Map([...chunks].map(([name, steps]) => [name, scale(steps)]));

const MOST_STRIDES = 64;

/** The smallest chunks, in the same proportion, that all strides divide. */
function leastChunks(model: Model, chunks: Chunks): Chunks {
  const common = [...chunks.values()].reduce(gcd);
  let least = scaled(chunks, (steps) => steps / common);
  for (let strides = 0; strides < MOST_STRIDES; strides++) {
    const uneven = firstUneven(lengthen(model, least).graph);
    if (!uneven) break;
    least = scaled(least, (steps) => steps * uneven.factor);
  }
  return least;
}

export function lengthenFor(model: Model, chunks: Chunks): Lengthened {
  const lengthened = lengthen(model, chunks);
  const uneven = firstUneven(lengthened.graph);
  if (!uneven) {
    ensureAlikeWhenShort(lengthened.retyped, lengthened.timeline);
    return lengthened;
  }
  const least = leastChunks(model, chunks);
  const flags = (sizes: Chunks) => [...sizes].map(([name, steps]) => `${name}=${steps}`).join(",");
  const [unit] = least.values();
  throw new UnsupportedError([
    {
      op: uneven.node.op,
      node: uneven.node.name,
      reason: `the strides up to here do not divide a chunk of ${flags(chunks)}`,
      remedy: `Take --stream ${flags(least)}, or a multiple of that: ${unit}, ${2 * unit}, ${3 * unit}, …`,
    },
  ]);
}
