import { BYTES, DTYPES, type DType, isInteger } from "../../../../graph/dtype.js";
import type { Node, OpName, Value } from "../../../../graph/graph.js";
import { sameShape } from "../../../../graph/shape.js";
import type { Builtin } from "../../schema/builtins.js";
import type { Selector } from "../selector.js";
import { ARITHMETIC, type Entry, FLOAT, FLOAT_OR_INT32, MAX_RANK, MOVABLE, type OpTable } from "../table.js";

const BOOL: readonly DType[] = ["bool"];
const BITS: readonly DType[] = ["int8", "uint8", "int16", "uint16", "int32", "uint32"];

/** A builtin that takes the node's operands as they are. Past `maxRank`, broadcasts abort or give wrong values. */
const direct = <K extends OpName>(name: Builtin, dtypes = FLOAT, maxRank = MAX_RANK): Entry<K> => ({
  dtypes,
  maxRank,
  select: (s, { inputs, outputs }) => s.op(name, inputs, outputs[0]),
});

const sameWidthIntegers = (from: DType, to: DType) => isInteger(from) && isInteger(to) && BYTES[from] === BYTES[to];

/** CAST has no uint64, but BITCAST turns it into int64 and back. */
function castable({ inputs: [{ dtype }], attrs: { to } }: Node<"cast">): boolean {
  return (dtype !== "uint64" && to !== "uint64") || sameWidthIntegers(dtype, to);
}

function cast(s: Selector, { inputs: [x], outputs: [y] }: Node<"cast">): Value {
  return x.dtype === "uint64" || y.dtype === "uint64" ? s.op("BITCAST", [x], y) : s.cast(x, y.dtype);
}

/** An int64 is two int32s on a new last axis. */
function bitXor(s: Selector, { inputs, outputs: [y] }: Node<"bit_xor">): Value {
  if (y.dtype !== "int64") return s.op("BITWISE_XOR", inputs, y);
  const halves = ({ shape }: Value) => ({ dtype: "int32" as const, shape: [...shape, 2] });
  const operands = inputs.map((x) => s.op("BITCAST", [x], halves(x)));
  return s.op("BITCAST", [s.op("BITWISE_XOR", operands, halves(y))], y);
}

/** PRELU broadcasts a slope only along the last axis in every kernel. */
function hasChannelSlope({ inputs: [x, slope] }: Node<"prelu">): boolean {
  const channels = x.shape.at(-1);
  return x.rank > 0 && slope.constant?.size === channels && slope.shape.at(-1) === channels && slope.rank <= x.rank;
}

const isRelu6 = ({ attrs }: Node<"clip">) => attrs.min === 0 && attrs.max === 6;
const isUnitClip = ({ attrs }: Node<"clip">) => attrs.min === -1 && attrs.max === 1;

export const elementwiseOps = {
  add: direct("ADD", ARITHMETIC, MAX_RANK),
  sub: direct("SUB", ARITHMETIC, MAX_RANK),
  mul: direct("MUL", ARITHMETIC, MAX_RANK),
  div: direct("DIV", FLOAT_OR_INT32, 5),
  floor_div: direct("FLOOR_DIV", ["int32"], 4),
  mod: direct("FLOOR_MOD", ARITHMETIC, 4),
  pow: direct("POW", FLOAT, 4),
  max: direct("MAXIMUM", ARITHMETIC, 5),
  min: direct("MINIMUM", ARITHMETIC, 5),
  atan2: {
    ...direct("ATAN2"),
    when: ({ inputs: [y, x] }) => sameShape(y.shape, x.shape),
  },

  equal: direct("EQUAL", [...ARITHMETIC, "bool"], 4),
  not_equal: direct("NOT_EQUAL", [...ARITHMETIC, "bool"], 4),
  less: direct("LESS", ARITHMETIC, 4),
  less_equal: direct("LESS_EQUAL", ARITHMETIC, 4),
  and: direct("LOGICAL_AND", BOOL, 4),
  or: direct("LOGICAL_OR", BOOL, 4),
  xor: direct("NOT_EQUAL", BOOL, 4),
  not: direct("LOGICAL_NOT", BOOL),
  select: direct("SELECT_V2", MOVABLE, 5),
  bit_xor: { dtypes: [...BITS, "int64"], maxRank: 3, select: bitXor },

  neg: direct("NEG", ARITHMETIC),
  abs: direct("ABS", FLOAT_OR_INT32),
  floor: direct("FLOOR"),
  ceil: direct("CEIL"),
  round: direct("ROUND"),
  sqrt: direct("SQRT"),
  rsqrt: direct("RSQRT"),
  exp: direct("EXP"),
  log: direct("LOG"),
  sin: direct("SIN"),
  cos: direct("COS"),
  tanh: direct("TANH"),
  cast: { dtypes: DTYPES.filter((dtype) => dtype !== "string"), when: castable, select: cast },

  sigmoid: direct("LOGISTIC"),
  relu: direct("RELU"),
  hard_swish: direct("HARD_SWISH"),
  clip: {
    dtypes: FLOAT,
    maxRank: MAX_RANK,
    when: (node) => isRelu6(node) || isUnitClip(node),
    select: (s, node) => s.op(isRelu6(node) ? "RELU6" : "RELU_N1_TO_1", node.inputs, node.outputs[0]),
  },
  leaky_relu: {
    dtypes: FLOAT,
    maxRank: MAX_RANK,
    select: (s, { inputs, outputs, attrs }) => s.op("LEAKY_RELU", inputs, outputs[0], { alpha: attrs.alpha }),
  },
  prelu: {
    dtypes: FLOAT,
    maxRank: 4,
    when: hasChannelSlope,
    select: (s, { inputs: [x, slope], outputs }) => s.op("PRELU", [x, slope], outputs[0]),
  },
  elu: { ...direct("ELU"), when: ({ attrs }) => attrs.alpha === 1 },
  gelu: {
    dtypes: FLOAT,
    maxRank: MAX_RANK,
    select: (s, { inputs, outputs, attrs }) => s.op("GELU", inputs, outputs[0], { approximate: attrs.approximate }),
  },
} satisfies OpTable;
