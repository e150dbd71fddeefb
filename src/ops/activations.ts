import { ensure } from "../graph/errors.js";
import { type NoAttributes, producedBy } from "../graph/graph.js";
import { broadcastShapes } from "../graph/shape.js";
import { eluByTanh, softplusByLog } from "./approximations.js";
import { ELEMENTWISE } from "./axes/patterns.js";
import { type Definition, type Family, floatDType, isNumeric, sharedDType } from "./definition.js";
import { erf, floatFunction } from "./math.js";
import { mapElements } from "./strided.js";

interface Attributes extends Record<"sigmoid" | "relu" | "softplus" | "hard_swish" | "prelu", NoAttributes> {
  /** Of floats, between fixed bounds, which may be infinite. Other bounds are a `max` and a `min`. */
  clip: { readonly min: number; readonly max: number };
  leaky_relu: { readonly alpha: number };
  elu: { readonly alpha: number };
  /** clip(alpha·x + beta, 0, 1) */
  hard_sigmoid: { readonly alpha: number; readonly beta: number };
  /** `approximate` is the form with tanh. */
  gelu: { readonly approximate: boolean };
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

const clamp = (x: number, min: number, max: number) => Math.min(Math.max(x, min), max);
const GELU_SCALE = Math.sqrt(2 / Math.PI);
const GELU_CUBIC = 0.044715;

const clip: Definition<Attributes["clip"]> = {
  ...floatFunction<Attributes["clip"]>(
    (x, { min, max }) => clamp(x, min, max),
    (b, x, { min, max }) => {
      const raised = min === -Infinity ? x : b.max(x, min);
      return max === Infinity ? raised : b.min(raised, max);
    },
  ),
  simplify(b, [x], { min, max }) {
    if (max === Infinity && min === -Infinity) return x;
    if (max === Infinity) return min === 0 ? b.relu(x) : undefined;
    const unrectified = producedBy(x, "relu")?.inputs[0];
    return unrectified && b.clip(unrectified, Math.max(min, 0), max);
  },
};

export const activationOps: Family<keyof Attributes> = {
  sigmoid: floatFunction(
    (x) => 1 / (1 + Math.exp(-x)),
    (b, x) => b.div(1, b.add(b.exp(b.neg(x)), 1)),
  ),
  relu: {
    operands: ["x"],
    axes: ELEMENTWISE,
    picks: true,
    infer([x]) {
      ensure(isNumeric(sharedDType(x)), () => `the operand cannot be ${x.dtype}`);
      return { dtype: x.dtype, shape: x.shape };
    },
    evaluate: (inputs, _, result) => mapElements<number | bigint>(inputs, result, (x) => (x < 0 ? 0 : x)),
    decompose: (b, [x]) => b.max(x, 0),
  },
  clip,
  leaky_relu: floatFunction(
    (x, { alpha }) => (x < 0 ? alpha * x : x),
    (b, x, { alpha }) => b.select(b.less(x, 0), b.mul(x, alpha), x),
  ),
  prelu: {
    operands: ["x", "slope"],
    axes: ELEMENTWISE,
    infer: ([x, slope]) => ({ dtype: floatDType(x, slope), shape: broadcastShapes(x.shape, slope.shape) }),
    evaluate: (inputs, _, result) => mapElements<number>(inputs, result, (x, slope) => (x < 0 ? slope * x : x)),
    decompose: (b, [x, slope]) => b.add(b.relu(x), b.mul(b.min(x, 0), slope)),
  },
  elu: floatFunction(
    (x, { alpha }) => (x < 0 ? alpha * Math.expm1(x) : x),
    (b, x, { alpha }) => eluByTanh(b, x, alpha),
  ),
  softplus: floatFunction((x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))), softplusByLog),
  hard_sigmoid: floatFunction(
    (x, { alpha, beta }) => clamp(alpha * x + beta, 0, 1),
    // Through ReLU6, which mobile runtimes fuse into the op before it.
    (b, x, { alpha, beta }) => b.mul(b.clip(b.add(b.mul(x, 6 * alpha), 6 * beta), 0, 6), 1 / 6),
  ),
  hard_swish: floatFunction(
    (x) => x * clamp(x / 6 + 0.5, 0, 1),
    (b, x) => b.mul(x, b.op("hard_sigmoid", [x], { alpha: 1 / 6, beta: 0.5 })),
  ),
  gelu: floatFunction(
    (x, { approximate }) =>
      0.5 * x * (1 + (approximate ? Math.tanh(GELU_SCALE * (x + GELU_CUBIC * x ** 3)) : erf(x / Math.SQRT2))),
    (b, x, { approximate }) => {
      const curve = approximate
        ? b.tanh(b.mul(b.add(x, b.mul(b.mul(b.mul(x, x), x), GELU_CUBIC)), GELU_SCALE))
        : b.op("erf", [b.div(x, Math.SQRT2)]);
      return b.mul(b.mul(x, b.add(curve, 1)), 0.5);
    },
  ),
};
