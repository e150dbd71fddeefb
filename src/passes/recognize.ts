/**
 * Recognises functions that exporters spell out, so that a target can use its own op and a cell its activation,
 * and drops broadcasts that the next op would do by itself.
 *
 *   max(min(0.2·x + 0.5, 1), 0)  →  hard_sigmoid(x)          0.5·x·(1 + erf(x / √2))  →  gelu(x)
 *   select(tile(mask), x, zeros)  →  select(mask, x, 0)
 */
import { isFloat } from "../graph/dtype.js";
import { type Call, contents, producedBy, splatOf, type Value } from "../graph/graph.js";
import { broadcastShapes, sameShape } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { definitionOf } from "../ops/index.js";
import { rulePass } from "./rewrite.js";

const near = (x: number | undefined, y: number) => x !== undefined && Math.abs(x - y) <= 1e-6 * Math.abs(y);

/** The operands of a call as a value and one number that does not broadcast it. */
function withNumber({ op, inputs }: Call): [Value, number] | undefined {
  for (const [x, y] of op === "div" || op === "sub" ? [inputs] : [inputs, inputs.toReversed()]) {
    const number = splatOf(y);
    if (number !== undefined && y.rank <= x.rank && y.shape.every((size) => size === 1)) return [x, number];
  }
  return undefined;
}

/** A float as scale·x + shift. */
function linear(value: Value | Call, depth = 3): { x: Value; scale: number; shift: number } | undefined {
  const call = "op" in value ? value : producedBy(value, "add", "mul", "div");
  const parts = call && depth > 0 ? withNumber(call) : undefined;
  if (!call || !parts) return "op" in value ? undefined : { x: value, scale: 1, shift: 0 };
  const [inner, number] = [linear(parts[0], depth - 1), parts[1]];
  if (!inner) return undefined;
  if (call.op === "add") return { ...inner, shift: inner.shift + number };
  const factor = call.op === "div" ? 1 / number : number;
  return { x: inner.x, scale: inner.scale * factor, shift: inner.shift * factor };
}

function bounded(b: Builder, x: Value, min: number, max: number): Value {
  const earlier = producedBy(x, "clip", "relu");
  const before = earlier?.op === "clip" ? earlier.attrs : { min: 0, max: Infinity };
  if (earlier && before.min <= max && min <= before.max) {
    return bounded(b, earlier.inputs[0], Math.max(min, before.min), Math.min(max, before.max));
  }
  const line = min === 0 && max === 1 ? linear(x) : undefined;
  return line && line.x !== x
    ? b.op("hard_sigmoid", [line.x], { alpha: line.scale, beta: line.shift })
    : b.clip(x, min, max);
}

/** The factors of a product that are not plain numbers, and the product of those that are. */
function factors(call: Call, depth = 2): { values: Value[]; scale: number } {
  const parts = withNumber(call);
  const operands = parts ? [parts[0]] : call.inputs;
  const nested = operands.map((value) => {
    const inner = producedBy(value, "mul", "div");
    return inner && depth > 0 && (inner.op === "mul" || withNumber(inner))
      ? factors(inner, depth - 1)
      : { values: [value], scale: 1 };
  });
  const own = parts ? (call.op === "div" ? 1 / parts[1] : parts[1]) : 1;
  return {
    values: nested.flatMap(({ values }) => values),
    scale: nested.reduce((product, { scale }) => product * scale, own),
  };
}

/** Functions that are a product of x, a number, and a function of x. */
function gated(b: Builder, call: Call): Value | undefined {
  const { values, scale } = factors(call);
  const sixth = (value: Value) => {
    const clip = producedBy(value, "clip");
    return clip?.attrs.min === 0 && clip.attrs.max === 6 && near(scale, 1 / 6) ? linear(clip.inputs[0]) : undefined;
  };
  if (values.length === 1) {
    const line = sixth(values[0]);
    return line && line.shift !== 0
      ? b.op("hard_sigmoid", [line.x], { alpha: line.scale / 6, beta: line.shift / 6 })
      : undefined;
  }
  for (const [x, gate] of values.length === 2 ? [values, values.toReversed()] : []) {
    const hard = producedBy(gate, "hard_sigmoid");
    const line = sixth(gate);
    if (hard?.inputs[0] === x && scale === 1 && near(hard.attrs.alpha, 1 / 6) && hard.attrs.beta === 0.5)
      return b.op("hard_swish", [x]);
    if (line?.x === x && line.scale === 1 && line.shift === 3) return b.op("hard_swish", [x]);
    const curve = linear(gate);
    const erf =
      curve && near(curve.scale * scale, 0.5) && near(curve.shift * scale, 0.5)
        ? producedBy(curve.x, "erf")
        : undefined;
    const scaled = erf && producedBy(erf.inputs[0], "mul", "div");
    const argument = scaled && linear(scaled, 1);
    if (argument?.x === x && near(argument.scale, Math.SQRT1_2)) return b.op("gelu", [x], { approximate: false });
  }
  return undefined;
}

/** What a broadcast, or a tile of axes of size 1, was made from. */
function unexpanded(b: Builder, value: Value): Value {
  const fill = value.rank > 0 ? splatOf(value) : undefined;
  if (fill !== undefined && value.shape.some((size) => size !== 1)) return b.scalar(fill, value.dtype);
  const node = producedBy(value, "broadcast", "tile");
  if (!node) return value;
  const [x, sizes] = node.inputs;
  return node.op === "broadcast" || contents(sizes).every((count, axis) => count === 1 || x.shape[axis] === 1)
    ? x
    : value;
}

function withoutBroadcasts(b: Builder, call: Call): Call {
  const shapeOf = (values: readonly Value[]) => broadcastShapes(...values.map(({ shape }) => shape));
  let { inputs } = call;
  const shape = shapeOf(inputs);
  for (const [i, value] of call.inputs.entries()) {
    const smaller = inputs.with(i, unexpanded(b, value));
    if (sameShape(shapeOf(smaller), shape)) inputs = smaller;
  }
  return { ...call, inputs };
}

/** reverse(transpose(reverse(x))), where both turn the same axes. */
function turnedTwice(b: Builder, [x]: readonly Value[], axes: readonly number[]): Value | undefined {
  const moved = producedBy(x, "transpose");
  const earlier = moved && producedBy(moved.inputs[0], "reverse");
  if (!moved || !earlier) return undefined;
  const { perm } = moved.attrs;
  return b.transpose(
    b.reverse(
      moved.inputs[0],
      axes.map((axis) => perm[axis]),
    ),
    perm,
  );
}

function recognized(b: Builder, call: Call): Value | undefined {
  if (call.op === "reverse") return turnedTwice(b, call.inputs, call.attrs.axes);
  if (!isFloat(call.inputs[0].dtype)) return undefined;
  if (call.op === "clip") return bounded(b, call.inputs[0], call.attrs.min, call.attrs.max);
  if (call.op === "mul" || (call.op === "div" && withNumber(call))) return gated(b, call);
  const [x, bound] = call.op === "max" || call.op === "min" ? (withNumber(call) ?? []) : [];
  if (!x || bound === undefined || Number.isNaN(bound)) return undefined;
  return call.op === "max" ? bounded(b, x, bound, Infinity) : bounded(b, x, -Infinity, bound);
}

const applies = (call: Call) => call.op === "reverse" || !!definitionOf(call).elementwise;

export const recognize = rulePass("recognize", applies, () => (b, given) => {
  if (!applies(given)) return undefined;
  const call = given.inputs.length > 1 ? withoutBroadcasts(b, given) : given;
  return recognized(b, call) ?? b.emit(call);
});
