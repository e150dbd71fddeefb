/** No target but TensorFlow has complex numbers, so each op is worked out on the real and the imaginary part. */
import { refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { OneOrMore } from "../../../../ops/definition.js";
import { transpose } from "../../../../ops/recipes/arrays.js";
import {
  byParts,
  type Complex,
  conjugate,
  joinParts,
  magnitude,
  partsOf,
  product,
  quotient,
} from "../../../../ops/recipes/complex.js";
import { storageOf } from "../../dtypes.js";
import { DataType } from "../../schema/generated/tensorflow_pb.js";
import type { Attributes } from "../attributes.js";
import { elementwiseOps } from "./elementwise.js";
import { indexingOps } from "./indexing.js";
import { matrixOps } from "./matrices.js";
import { reductionOps } from "./reductions.js";
import { shapeOps } from "./shapes.js";
import { alike, type OpTable, type OpTranslator } from "./table.js";

const isComplex = (type: DataType) => type === DataType.DT_COMPLEX64 || type === DataType.DT_COMPLEX128;

export const takesComplex = (attrs: Attributes): boolean =>
  ["T", "Tparams", "SrcT", "DstT"].some((name) => {
    const type = attrs.raw(name);
    return type?.case === "type" && isComplex(type.value);
  });

const realOps = { ...elementwiseOps, ...indexingOps, ...matrixOps, ...reductionOps, ...shapeOps };

/** f(x + iy) = f(x) + i·f(y) */
const linear =
  (op: string): OpTranslator =>
  (node, ...inputs) =>
    byParts(node.b, inputs, (parts) => realOps[op](node, ...parts) as OneOrMore<Value>);

const ofRealPart =
  (op: string): OpTranslator =>
  (node, z) =>
    realOps[op](node, partsOf(node.b, z)[0]);

const formula1 =
  (f: (b: Builder, z: Complex) => Complex): OpTranslator =>
  ({ b }, z) =>
    joinParts(b, f(b, partsOf(b, z)));

const formula2 =
  (f: (b: Builder, z: Complex, w: Complex) => Complex): OpTranslator =>
  ({ b }, z, w) =>
    joinParts(b, f(b, partsOf(b, z), partsOf(b, w)));

const angle = (b: Builder, [x, y]: Complex) => b.op("atan2", [y, x]);

const polar = (b: Builder, radius: Value, phase: Value): Complex => [
  b.mul(radius, b.op("cos", [phase])),
  b.mul(radius, b.op("sin", [phase])),
];

const matrixProduct =
  (op: string): OpTranslator =>
  (node, z, w) => {
    const { b, attrs } = node;
    const operand = (parts: Complex, flag: string) => (attrs.bool(flag, false) ? conjugate(b, parts) : parts);
    const times = (p: Value, q: Value) => realOps[op](node, p, q) as Value;
    return joinParts(b, product(b, operand(partsOf(b, z), "adj_x"), operand(partsOf(b, w), "adj_y"), times));
  };

// biome-ignore format: a list of names
const LINEAR = [
  "Add", "AddN", "AddV2", "BroadcastTo", "Concat", "ConcatV2", "Cumsum", "EnsureShape", "ExpandDims", "Fill", "Gather", "GatherNd",
  "GatherV2", "Mean", "MirrorPad", "Neg", "Pack", "Pad", "PadV2", "Reshape", "ReverseV2", "Roll", "Select", "SelectV2", "Slice",
  "Split", "SplitV", "Squeeze", "StopGradient", "StridedSlice", "Sub", "Sum", "Tile", "Transpose", "Unpack", "ZerosLike",
];

/** For nodes whose type is complex. */
export const onComplex: OpTable = {
  ...Object.fromEntries(LINEAR.map((op) => [op, linear(op)])),
  ...Object.fromEntries(["Shape", "Size", "Rank"].map((op) => [op, ofRealPart(op)])),
  ...Object.fromEntries(["MatMul", "BatchMatMul", "BatchMatMulV2"].map((op) => [op, matrixProduct(op)])),
  ConjugateTranspose: ({ b }, z, perm) =>
    byParts(b, [joinParts(b, conjugate(b, partsOf(b, z)))], ([x]) => transpose(b, x, perm)),
  Conj: formula1(conjugate),
  Mul: formula2(product),
  Square: formula1((b, z) => product(b, z, z)),
  Reciprocal: formula1((b, z) => quotient(b, [b.scalar(1, z[0].dtype), b.scalar(0, z[0].dtype)], z)),
  ...alike(["Div", "RealDiv"], formula2(quotient)),
  Exp: formula1((b, [x, y]) => polar(b, b.exp(x), y)),
  Log: formula1((b, z) => [b.log(magnitude(b, z)), angle(b, z)]),
  Sqrt: formula1((b, z) => polar(b, b.sqrt(magnitude(b, z)), b.mul(angle(b, z), 0.5))),
  Real: ({ b }, z) => partsOf(b, z)[0],
  Imag: ({ b }, z) => partsOf(b, z)[1],
  ComplexAbs: ({ b }, z) => magnitude(b, partsOf(b, z)),
  Angle: ({ b }, z) => angle(b, partsOf(b, z)),
  Cast({ b, attrs }, x) {
    const from = attrs.type("SrcT");
    const to = attrs.type("DstT");
    const { dtype } = storageOf(to);
    if (attrs.bool("Truncate", false)) refuse("Truncate is not supported for complex numbers");
    if (isComplex(from)) return b.cast(isComplex(to) ? x : partsOf(b, x)[0], dtype);
    return joinParts(b, [b.cast(x, dtype), b.scalar(0, dtype)]);
  },
};

/** These ops' type is complex by default, and so may be left out of the file. */
export const complexOps: OpTable = {
  Complex: ({ b }, x, y) => joinParts(b, [x, y]),
  ...Object.fromEntries(["Real", "Imag", "ComplexAbs", "Angle", "Conj"].map((op) => [op, onComplex[op]])),
};
