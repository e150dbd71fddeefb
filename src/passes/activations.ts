/**
 * Rules for the activations that exporters spell out, so that a target can use its own op and a cell its activation.
 *
 *   max(min(0.2·x + 0.5, 1), 0)  →  hard_sigmoid(x)          0.5·x·(1 + erf(x / √2))  →  gelu(x)
 *
 * Bounds are exact. The others regroup scales and shifts, which is safe where each scale on the way is moderate and
 * each shift small beside the activation's range: see `rounding.ts`. The piecewise linear ones can be exact in the source,
 * so they stay as they are before a rounding or a comparison.
 */
import { isFloat } from "../graph/dtype.js";
import type { Call, Value } from "../graph/graph.js";
import type { Builder } from "../ops/builder/builder.js";
import { type Line, line, product } from "./match/arithmetic.js";
import { clip, erf, max, min, op } from "./match/ops.js";
import { either, number, value } from "./match/pattern.js";
import { rule } from "./match/rule.js";
import { isNear, isSmallShift } from "./rounding.js";

const x = value("x").where(({ x }) => isFloat(x.dtype));
const bound = number("bound").where(({ bound }) => !Number.isNaN(bound));

const clipped = (x: Value, min: number, max: number): Call => ({ op: "clip", inputs: [x], attrs: { min, max } });

const lowerBound = rule("lower bound", {
  match: max(x, bound),
  replace: (_, { x, bound }) => clipped(x, bound, Infinity),
});

const upperBound = rule("upper bound", {
  match: min(x, bound),
  replace: (_, { x, bound }) => clipped(x, -Infinity, bound),
});

const bounded = either(
  op("clip", [x])
    .call("first")
    .with(({ first }) => ({ inner: first.attrs })),
  op("relu", [x]).with(() => ({ inner: { min: 0, max: Infinity } })),
);

const nestedBounds = rule("nested bounds", {
  match: op("clip", [bounded])
    .call("second")
    .with(({ second }) => ({ outer: second.attrs })),
  when: ({ inner, outer }) => inner.min <= outer.max && outer.min <= inner.max,
  replace: (_, { x, inner, outer }) => clipped(x, Math.max(inner.min, outer.min), Math.min(inner.max, outer.max)),
});

/** Whether a line into an activation whose range is `span` wide may be computed in another order. */
const regroups = (x: Value, { reach }: Line, span: number) => isSmallShift(reach / span, x.dtype);

/** Formats keep the op's two numbers in float32. */
const fitsHardSigmoid = (x: Value, line: Line, span: number) => x.dtype !== "float64" && regroups(x, line, span);

const hardSigmoidOf = (b: Builder, x: Value, { scale, shift }: Line, span: number) =>
  b.op("hard_sigmoid", [x], { alpha: scale / span, beta: shift / span });

const hardSigmoid = rule("hard sigmoid", {
  match: clip(line(x).as("argument"), 0, 1),
  when: ({ x, line, argument }, site) => argument !== x && fitsHardSigmoid(x, line, 1) && !site.isOnEdge(),
  replace: (b, { x, line }) => hardSigmoidOf(b, x, line, 1),
});

const hardSigmoidByRelu6 = rule("hard sigmoid by relu6", {
  match: product(clip(line(x), 0, 6)),
  when: ({ x, line, factor }, site) =>
    line.shift !== 0 && isNear(factor, 1 / 6, x.dtype) && fitsHardSigmoid(x, line, 6) && !site.isOnEdge(),
  replace: (b, { x, line }) => hardSigmoidOf(b, x, line, 6),
});

const hardSwish = rule("hard swish", {
  match: product(x, op("hard_sigmoid", [x]).call("gate")),
  when: ({ x, gate, factor }) => factor === 1 && isNear(gate.attrs.alpha, 1 / 6, x.dtype) && gate.attrs.beta === 0.5,
  replace: (b, { x }) => b.op("hard_swish", [x]),
});

const plusThree = line(x).where(({ x, line }) => line.scale === 1 && line.shift === 3 && regroups(x, line, 6));

const hardSwishByRelu6 = rule("hard swish by relu6", {
  match: product(x, clip(plusThree, 0, 6)),
  when: ({ x, factor }, site) => isNear(factor, 1 / 6, x.dtype) && !site.isOnEdge(),
  replace: (b, { x }) => b.op("hard_swish", [x]),
});

const overRootTwo = line(x).where(({ x, line }) => line.reach === 0 && isNear(line.scale, Math.SQRT1_2, x.dtype));

const gelu = rule("gelu", {
  match: product(x, line(erf(overRootTwo.only("x")))),
  when: ({ x, line, factor }) =>
    isNear(line.scale * factor, 0.5, x.dtype) &&
    isNear(line.shift * factor, 0.5, x.dtype) &&
    regroups(x, line, 2 * line.scale),
  replace: (b, { x }) => b.op("gelu", [x], { approximate: false }),
});

const minusOverRootTwo = either(
  line(x).where(({ x, line }) => line.reach === 0 && isNear(line.scale, -Math.SQRT1_2, x.dtype)),
  line(op("neg", [x])).where(({ x, line }) => line.reach === 0 && isNear(line.scale, Math.SQRT1_2, x.dtype)),
);

const geluByErfc = rule("gelu by erfc", {
  match: product(x, op("erfc", [minusOverRootTwo.only("x")])),
  when: ({ x, factor }) => isNear(factor, 0.5, x.dtype),
  replace: (b, { x }) => b.op("gelu", [x], { approximate: false }),
});

export const activationRules = [
  lowerBound,
  upperBound,
  nestedBounds,
  hardSigmoid,
  hardSigmoidByRelu6,
  hardSwish,
  hardSwishByRelu6,
  gelu,
  geluByErfc,
];
