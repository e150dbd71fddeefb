/**
 * Leaves few ways in which a graph works along time. Padding and cutting become ops of their own, on that axis alone:
 *
 *   conv(x, pads)             →  conv(pad(x, along time), the other pads)
 *   conv_transpose(x, pads)   →  slice(conv_transpose(x, the other pads), along time)
 */
import * as D from "../../graph/dim.js";
import { extremes } from "../../graph/dtype.js";
import { type Call, contents, type Graph, producedBy, Uses, type Value } from "../../graph/graph.js";
import { indices, permute, repeated } from "../../graph/shape.js";
import { rolesOf } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands } from "../../ops/control.js";
import { kernelOf } from "../../ops/convolution.js";
import type { OneOrMore } from "../../ops/definition.js";
import { definitionOf } from "../../ops/index.js";
import { inferTypes } from "../../ops/infer.js";
import { extentOf, spatialAxes } from "../../ops/windows.js";
import { firstRows } from "../loops/body.js";
import { rewrite } from "../rewrite.js";
import { joinAsPadding, padAlong } from "./joins.js";
import { growingAxes, grows } from "./timeline.js";

type Windowed = Call<"conv" | "conv_transpose" | "max_pool" | "average_pool">;
type Restated = OneOrMore<Value> | undefined;

/** Where time is one of the axes that a window slides over: its place among those, and the window along it. */
export function windowAlong(call: Windowed, axis: number) {
  const { layout, strides, dilations } = call.attrs;
  const place = spatialAxes(layout, call.inputs[0].rank).indexOf(axis);
  if (place < 0) return undefined;
  const isPool = call.op === "max_pool" || call.op === "average_pool";
  const kernel = isPool ? call.attrs.kernel : kernelOf(call.inputs[1], layout);
  return { place, stride: strides[place], extent: extentOf(kernel[place], dilations[place]) };
}

/** The pads with these amounts on one spatial axis. */
export const withPads = (pads: readonly number[], place: number, before: number, after: number): number[] =>
  pads.with(place, before).with(place + pads.length / 2, after);

const resultSize = (call: Call, axis: number) => inferTypes(call)[0].shape[axis];

const decomposed = (b: Builder, call: Call) => definitionOf(call).decompose?.(b, call.inputs, call.attrs);

function unpadWindow(b: Builder, call: Call<"conv" | "max_pool" | "average_pool">, axis: number): Restated {
  const window = windowAlong(call, axis);
  const [x, ...rest] = call.inputs;
  const { pads } = call.attrs;
  if (pads === "same") return window && decomposed(b, call);
  if (!window) return undefined;
  const { place, stride, extent } = window;
  const before = pads[place];
  const reach = D.add(D.mul(D.sub(resultSize(call, axis), 1), stride), extent - before);
  const overhang = D.max(D.sub(reach, x.shape[axis]), 0);
  const isUnpadded = before + pads[place + pads.length / 2] === 0 && overhang === 0;
  if (isUnpadded || typeof overhang !== "number") return undefined;
  if (call.op === "average_pool" && (!call.attrs.includePad || call.attrs.ceil)) return decomposed(b, call);
  const losesToZero = call.op !== "max_pool" || producedBy(x, "relu");
  const padded = padAlong(
    b,
    x,
    axis,
    [before, overhang],
    losesToZero ? undefined : b.scalar(extremes(x.dtype)[0], x.dtype),
  );
  return b.emit({
    ...call,
    inputs: [padded, ...rest],
    attrs: { ...call.attrs, pads: withPads(pads, place, 0, 0) },
  } as Call);
}

/** The result then has at least `stride` steps for each that it takes. */
function uncropTransposed(b: Builder, call: Call<"conv_transpose">, axis: number): Restated {
  const window = windowAlong(call, axis);
  if (!window) return undefined;
  const { place, stride, extent } = window;
  const { pads, outputPadding } = call.attrs;
  const gap = Math.max(outputPadding[place], stride - extent);
  if (pads[place] + pads[place + pads.length / 2] === 0 && gap === outputPadding[place]) return undefined;
  const attrs = { ...call.attrs, pads: withPads(pads, place, 0, 0), outputPadding: outputPadding.with(place, gap) };
  return b.slice(b.op(call.op, call.inputs, attrs), axis, pads[place], D.add(resultSize(call, axis), pads[place]));
}

function padTimeLast(b: Builder, { inputs: [x, pads, fill], attrs }: Call<"pad">, axis: number): Restated {
  const amounts = contents(pads);
  const only = (isTime: boolean) => amounts.map((amount, i) => ((i % x.rank === axis) === isTime ? amount : 0));
  const sides = [only(false), only(true)];
  if (!amounts.every(D.isKnown) || sides.some((side) => side.every((amount) => amount === 0))) return undefined;
  return sides.reduce((y, side) => b.op("pad", [y, b.dims(side), fill], attrs), x);
}

function sliceTimeLast(b: Builder, { inputs: [x, ...bounds], attrs }: Call<"slice">, axis: number): Restated {
  const place = attrs.axes.indexOf(axis);
  if (place < 0 || attrs.axes.length === 1) return undefined;
  const cut = (y: Value, places: number[]) =>
    b.op("slice", [y, ...bounds.map((bound) => b.gather(bound, b.vector(places)))], {
      axes: permute(attrs.axes, places),
      steps: permute(attrs.steps, places),
    });
  return cut(cut(x, indices(attrs.axes.length).toSpliced(place, 1)), [place]);
}

function tileAsBroadcast(b: Builder, { inputs: [x, repeats] }: Call<"tile">): Restated {
  const counts = contents(repeats);
  const axis = counts.findIndex(grows);
  if (x.shape[axis] !== 1 || !counts.every(D.isKnown)) return undefined;
  return b.broadcast(b.tile(x, counts.with(axis, 1)), repeated<D.Dim>(1, x.rank).with(axis, counts[axis]));
}

/** A scan's index becomes one more of its slices, and each sliced value is as long as the scan. */
function sliceAllSteps(b: Builder, call: Call<"scan">): Restated {
  const { body, reverse } = call.attrs;
  const { count, initial, sliced, whole } = scanOperands(call.inputs, call.attrs);
  const [steps] = contents(count);
  const readsIndex = new Uses(body).count(body.inputs[0]) > 0;
  if (!grows(steps) || (!readsIndex && sliced.every(({ shape }) => D.same(shape[0], steps)))) return undefined;
  const isTable = (x: Value) => typeof x.shape[0] === "number";
  const rows = sliced.map((x) => (isTable(x) ? b.gather(x, b.range(count)) : firstRows(b, x, count)));
  if (!rows.every(({ shape }) => D.same(shape[0], steps))) return undefined;
  const loop = b.scan(
    { count, carried: initial, sliced: readsIndex ? [b.range(count), ...rows] : rows, reverse },
    (step) => {
      const [index, ...slices] = readsIndex ? step.slices : [step.index, ...step.slices];
      return loopValues(b.inline(body, [index, ...step.carried, ...slices, ...whole]), initial.length);
    },
  );
  return [...loop.carried, ...loop.stacked];
}

function restated(b: Builder, call: Call): Restated {
  if (call.op === "scan") return sliceAllSteps(b, call);
  if (call.op === "concat") return joinAsPadding(b, call);
  if (call.op === "tile") return tileAsBroadcast(b, call);
  const [axis] = call.inputs.slice(0, 1).flatMap(growingAxes);
  if (axis === undefined || !inferTypes(call)[0].shape.every(D.isKnown)) return undefined;
  switch (call.op) {
    case "conv":
    case "max_pool":
    case "average_pool":
      return unpadWindow(b, call, axis);
    case "conv_transpose":
      return uncropTransposed(b, call, axis);
    case "pad":
      return padTimeLast(b, call, axis);
    case "slice":
      return sliceTimeLast(b, call, axis);
    case "lstm":
    case "gru":
    case "rnn": {
      // These masks need more than the states: the last output, or the position.
      const isMasked = call.attrs.masking === "repeat" || call.attrs.masking === "lengths";
      return axis === 0 && isMasked && !call.attrs.reverse ? decomposed(b, call) : undefined;
    }
    case "depth_to_space":
    case "space_to_depth":
    case "space_to_batch":
    case "batch_to_space":
      return rolesOf(call, 0)[axis] === "through" ? undefined : decomposed(b, call);
    default:
      return undefined;
  }
}

/** More than a restated op is ever restated again. */
const MOST_ROUNDS = 6;

export function restateAlongTime(source: Graph): Graph {
  let graph = source;
  for (let round = 0, isSettled = false; !isSettled && round < MOST_ROUNDS; round++) {
    isSettled = true;
    graph = rewrite(graph, (b, call) => {
      const results = restated(b, call);
      isSettled &&= !results;
      return results;
    });
  }
  return graph;
}
