import { type Case, EVERYDAY, graph, values, weights } from "../case.js";

const DOMAINS = {
  ...{ sqrt: [0, 9], rsqrt: [0.1, 9], exp: [-5, 5], log: [0.01, 9], erf: [-4, 4], tanh: [-9, 9], sigmoid: [-20, 20] },
  ...{ sin: [-7, 7], cos: [-7, 7], tan: [-1.4, 1.4], asin: [-1, 1], acos: [-1, 1], atan: [-9, 9], softplus: [-99, 99] },
  ...{ sinh: [-4, 4], cosh: [-4, 4], asinh: [-9, 9], acosh: [1, 9], atanh: [-0.99, 0.99], hard_swish: [-5, 5] },
  erfc: [-4, 4],
} as const;

const TIES = values("float32", [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49, -3.7, 3.7, 8388609, 0]);
const SPECIAL = values("float32", [Number.NaN, Infinity, -Infinity, 0, 3e38, -1]);
const WIDE = ["float32[n, 8]", -8, 8] as const;

export const functions: Case[] = [
  ...Object.entries(DOMAINS).map(([op, [low, high]]) =>
    graph(op, [["float32[n, 16]", low, high]], (b, x) => b.op(op as keyof typeof DOMAINS, [x])),
  ),
  ...(["tanh", "sigmoid", "exp", "erf", "relu", "abs"] as const).map((op) =>
    graph(`${op} float16`, ["float16[n, 4]"], (b, x) => b.op(op, [x])),
  ),
  graph("exp of a scalar and of nothing", ["float32[]", "float32[2, z]"], (b, x, y) => [b.exp(x), b.exp(y)]),
  ...(["floor", "ceil", "round"] as const).map((op) => graph(`${op} of ties`, [TIES], (b, x) => b.op(op, [x]))),
  ...(["neg", "abs", "sign", "relu"] as const).flatMap((op) =>
    ["float32", "int32", "int64", "int8"].map((dtype) =>
      graph(`${op} ${dtype}`, [`${dtype}[n, 9]`], (b, x) => b.op(op, [x])),
    ),
  ),
  graph("sign of large int64", [values("int64", [2n ** 31n, 2n ** 32n, -(2n ** 32n), -(2n ** 31n) - 1n, 0])], (b, x) =>
    b.op("sign", [x]),
  ),
  graph("is_nan and is_inf", [SPECIAL], (b, x) => [b.op("is_nan", [x]), b.op("is_inf", [x])]),
  ...EVERYDAY.map((from) =>
    graph(`cast from ${from}`, [[`${from}[n, 6]`, 0, from === "bool" ? 2 : 9]], (b, x) =>
      EVERYDAY.map((to) => b.cast(x, to)),
    ),
  ),
  graph("cast truncates", [values("float32", [-2.7, -0.5, 0.5, 2.7])], (b, x) => [
    b.cast(x, "int32"),
    b.cast(x, "int64"),
    b.cast(x, "bool"),
  ]),
  graph("cast wraps", [values("int32", [-1, 200, 300, -129])], (b, x) => [b.cast(x, "int8"), b.cast(x, "uint8")]),
  graph("cast through float16", [WIDE], (b, x) => [b.cast(x, "float16"), b.cast(b.cast(x, "float16"), "float32")]),
  graph("cast through bfloat16", [WIDE], (b, x) => b.cast(b.cast(x, "bfloat16"), "float32")),

  graph("clip", [WIDE], (b, x) => [
    b.clip(x, 0, 6),
    b.clip(x, -1, 1),
    b.clip(x, -2, 3),
    b.clip(x, -Infinity, 1),
    b.clip(x, 1, Infinity),
  ]),
  graph("leaky_relu", [WIDE], (b, x) => [0.1, 1.5, -0.5].map((alpha) => b.op("leaky_relu", [x], { alpha }))),
  graph("elu", [WIDE], (b, x) => [1, 0.3].map((alpha) => b.op("elu", [x], { alpha }))),
  graph("hard_sigmoid", [WIDE], (b, x) => [0.2, 1 / 6].map((alpha) => b.op("hard_sigmoid", [x], { alpha, beta: 0.5 }))),
  graph("gelu", [WIDE], (b, x) => [false, true].map((approximate) => b.op("gelu", [x], { approximate }))),
  graph("prelu", ["float32[n, 3, 4]"], (b, x) =>
    [[4], [3, 1], []].map((shape) => b.op("prelu", [x, weights(b, shape)])),
  ),
  graph("prelu that broadcasts its input", ["float32[4]", "float32[n, 1]"], (b, x, slope) => b.op("prelu", [x, slope])),

  ...(["int8", "uint8"] as const).flatMap((dtype) => [
    graph(`quantize to ${dtype}`, [values("float32", [-99, -0.75, -0.25, 0.25, 0.75, 1.3, 200])], (b, x) =>
      b.op("quantize", [x, b.scalar(0.5, "float32"), b.scalar(3, dtype)], { axis: 0 }),
    ),
    graph(`quantize and dequantize ${dtype} by channel`, [["float32[n, 3, 2]", -30, 30]], (b, x) => {
      const scaling = [b.vector([0.5, 0.25, 0.125], "float32"), b.vector([0, 5, 100], dtype)];
      const q = b.op("quantize", [x, ...scaling], { axis: 1 });
      return [q, b.op("dequantize", [q, ...scaling], { axis: 1 })];
    }),
  ]),
  graph("dequantize of stored weights", ["float32[n, 4, 3]"], (b, x) =>
    (["int8", "float16"] as const).map((dtype) => {
      const scaling =
        dtype === "int8" ? [weights(b, [3]), b.vector([0, 0, 0], dtype)] : [b.scalar(1, "float32"), b.scalar(0, dtype)];
      return b.mul(x, b.op("dequantize", [weights(b, [4, 3], dtype), ...scaling], { axis: 1 }));
    }),
  ),
];
