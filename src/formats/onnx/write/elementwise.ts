import { type DType, INTEGERS, isUnsigned, SIGNED } from "../../../graph/dtype.js";
import { sameShape } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { dataTypes } from "../dtypes.js";
import { COMMON, direct, movable, REAL, SINGLE, since } from "./entries.js";
import type { Entry, Table } from "./graph-writer.js";
import { fitsInt32 } from "./lowerings.js";

/** ONNX Runtime's vector code misorders int64 values that differ in bit 31. Sizes are safe; the rest use `Less`. */
function extremum<K extends "max" | "min">(type: string, opset: number): Entry<K> {
  const dtypes: readonly DType[] = opset >= 12 ? [...COMMON, "uint32"] : REAL;
  return { ...direct<K>(type, dtypes), when: ({ inputs }) => inputs[0].dtype !== "int64" || inputs.every(fitsInt32) };
}

export function elementwiseOps(opset: number): Table {
  const numbers = [...REAL, ...INTEGERS];
  const arithmetic: readonly DType[] = opset >= 14 ? numbers : [...COMMON, "uint32", "uint64"];
  const lessUint64 = (dtypes: readonly DType[]) => dtypes.filter((dtype) => dtype !== "uint64");
  const shiftable: readonly DType[] = ["uint8", "uint32", "uint64"];
  return {
    add: direct("Add", lessUint64(arithmetic)),
    sub: direct("Sub", lessUint64(arithmetic)),
    mul: direct("Mul", lessUint64(arithmetic)),
    div: direct("Div", arithmetic),
    mod: direct("Mod", INTEGERS),
    // With `fmod`, integers go through doubles.
    rem: {
      dtypes: numbers.filter((dtype) => dtype !== "int64"),
      write: (w, { inputs, outputs }) => w.emit("Mod", inputs, outputs, { fmod: !isUnsigned(inputs[0].dtype) }),
    },
    // ONNX Runtime raises integers as floats, which do not wrap.
    pow: direct("Pow", REAL),
    max: extremum("Max", opset),
    min: extremum("Min", opset),

    neg: direct("Neg", [...REAL, ...SIGNED]),
    abs: direct("Abs", numbers),
    // ONNX Runtime looks only at the low half of an int64.
    sign: direct(
      "Sign",
      numbers.filter((dtype) => dtype !== "int64"),
    ),
    floor: direct("Floor", REAL),
    ceil: direct("Ceil", REAL),
    round: direct("Round", REAL),
    sqrt: direct("Sqrt", REAL),
    exp: direct("Exp", REAL),
    log: direct("Log", REAL),
    erf: direct("Erf", SINGLE),
    sin: direct("Sin", REAL),
    cos: direct("Cos", SINGLE),
    tan: direct("Tan", SINGLE),
    asin: direct("Asin", SINGLE),
    acos: direct("Acos", SINGLE),
    atan: direct("Atan", SINGLE),
    sinh: direct("Sinh", SINGLE),
    cosh: direct("Cosh", SINGLE),
    tanh: direct("Tanh", REAL),
    asinh: direct("Asinh", SINGLE),
    acosh: direct("Acosh", SINGLE),
    atanh: direct("Atanh", SINGLE),
    is_nan: direct("IsNaN", REAL),
    is_inf: direct("IsInf", opset >= 20 ? REAL : ["float32", "float64"]),
    cast: {
      ...direct("Cast", movable(opset), ({ to }) => ({ to: dataTypes[to] })),
      when: ({ attrs }) => movable(opset).includes(attrs.to),
    },

    equal: direct("Equal", [...numbers, "bool", ...(opset >= 19 ? (["string"] as const) : [])]),
    less: direct("Less", numbers),
    less_equal: since(12, opset, direct("LessOrEqual", numbers)),
    not: direct("Not", ["bool"]),
    and: direct("And", ["bool"]),
    or: direct("Or", ["bool"]),
    xor: direct("Xor", ["bool"]),
    select: direct("Where", [...COMMON, "uint8", "string"]),
    bit_not: since(18, opset, direct("BitwiseNot", INTEGERS)),
    bit_and: since(18, opset, direct("BitwiseAnd", INTEGERS)),
    bit_or: since(18, opset, direct("BitwiseOr", INTEGERS)),
    // It mostly stands between sums and products, and spares their casts.
    bit_xor: since(18, opset, direct("BitwiseXor", lessUint64(INTEGERS))),
    shift_left: direct("BitShift", shiftable, () => ({ direction: "LEFT" })),
    shift_right: direct("BitShift", shiftable, () => ({ direction: "RIGHT" })),

    sigmoid: direct("Sigmoid", REAL),
    // TensorRT has none for integers.
    relu: { ...direct("Relu", numbers), when: ({ inputs: [x] }) => REAL.includes(x.dtype) },
    clip: {
      dtypes: opset >= 12 ? REAL : SINGLE,
      write: (w, { inputs: [x], outputs, attrs: { min, max } }) =>
        w.emit("Clip", [x, Tensor.scalar(x.dtype, min), Tensor.scalar(x.dtype, max)], outputs),
    },
    leaky_relu: direct("LeakyRelu", SINGLE, ({ alpha }) => ({ alpha: { float: alpha } })),
    prelu: { ...direct("PRelu", SINGLE), when: ({ inputs: [x], outputs: [y] }) => sameShape(x.shape, y.shape) },
    elu: direct("Elu", SINGLE, ({ alpha }) => ({ alpha: { float: alpha } })),
    softplus: direct("Softplus", SINGLE),
    hard_sigmoid: direct("HardSigmoid", SINGLE, ({ alpha, beta }) => ({
      alpha: { float: alpha },
      beta: { float: beta },
    })),
    hard_swish: since(14, opset, direct("HardSwish", SINGLE)),
    gelu: since(
      20,
      opset,
      direct<"gelu">("Gelu", SINGLE, ({ approximate }) => ({ approximate: approximate ? "tanh" : "none" })),
    ),
  };
}
