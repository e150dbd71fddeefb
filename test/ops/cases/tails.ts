/** Formulas at tiny, huge and infinite values. Each result is divided by the exact one, so that every digit counts. */
import { eluByTanh } from "../../../src/ops/approximations.js";
import { erf } from "../../../src/ops/math.js";
import { type Case, graph, values } from "../case.js";

const TINY = [1e-30, 1e-12, 3e-8, 1e-5, 0.003, 0.06];
const HUGE = [9000, 3e9, 2e19, 3e38];
const bothSigns = (xs) => [...xs, ...xs.map((x) => -x)];

function relative(op, exact, points, build = (b, x) => b.op(op, [x])): Case {
  const xs = values("float32", points);
  const wanted = values("float32", xs.numbers().map(exact));
  return graph(`${op} in its tails`, [xs, wanted], (b, x, y) => b.div(build(b, x), y));
}

const ENDS = values("float32", [Infinity, -Infinity, 0]);

export const tails: Case[] = [
  relative("erf", erf, bothSigns([...TINY, 0.7, 2, 3.9, ...HUGE])),
  relative("asinh", Math.asinh, bothSigns([...TINY, 1, ...HUGE])),
  relative("acosh", Math.acosh, [1.0000001, 1.00001, 1.001, 2, ...HUGE]),
  relative("atanh", Math.atanh, bothSigns([...TINY, 0.9999999])),
  relative("atan", Math.atan, bothSigns([...TINY, ...HUGE])),
  relative("asin", Math.asin, bothSigns([...TINY, 0.9999999, 1])),
  relative("sinh", Math.sinh, bothSigns([...TINY, 30, 89])),
  relative("cosh", Math.cosh, bothSigns([...TINY, 30, 89])),
  relative("softplus", (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))), [
    -80,
    -20,
    -15,
    -9,
    -1,
    0,
    20,
    ...HUGE,
  ]),
  // The formula itself, since the runtimes' own kernels subtract 1 from exp(x).
  relative(
    "elu",
    (x) => (x < 0 ? 0.5 * Math.expm1(x) : x),
    bothSigns([...TINY, ...HUGE]),
    (b, x) => eluByTanh(b, x, 0.5),
  ),
  graph("functions of infinity", [ENDS], (b, x) =>
    (["erf", "asinh", "atan", "sinh", "cosh", "softplus"] as const).map((op) => b.op(op, [x])),
  ),
  graph("atan2 of zeros and infinities", [values("float32", [Infinity, -Infinity, 0, 1], [4, 1]), ENDS], (b, y, x) =>
    b.op("atan2", [y, x]),
  ),
  graph("floor of a rounded quotient", [values("float32", [-7, 1, 6]), values("float32", [0.7, 0.1, 0.6])], (b, x, y) =>
    b.floorDiv(x, y),
  ),
  graph(
    "integer powers that wrap",
    [values("int32", [3, -3, 2, 1, 0]), values("int32", [100, 67, 64, 999, 64])],
    (b, x, y) => b.pow(x, y),
  ),
  ...(["int8", "int16", "uint16"] as const).map((dtype) =>
    graph(
      `float16 quantised to ${dtype}`,
      [values("float16", [-60000, -33, -0.5, 3.003, 32.75, 33, 66, 60000])],
      (b, x) => {
        const scaling = [b.scalar(0.001, "float16"), b.scalar(3, dtype)];
        const q = b.op("quantize", [x, ...scaling], { axis: 0 });
        return [q, b.op("dequantize", [q, ...scaling], { axis: 0 })];
      },
    ),
  ),
  graph("quantised to int32", [values("float32", [-3e9, -5, 2147483520, 2147483648, 1e30])], (b, x) =>
    b.op("quantize", [x, b.scalar(1, "float32"), b.scalar(0, "int32")], { axis: 0 }),
  ),
];
