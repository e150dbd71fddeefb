/**
 * Folds constant scales, shifts and zero padding into the convolution or matrix product next to them.
 * This is what removes batch normalisation.
 *
 *   (conv(pad(x), w, c) - mean) · scale  →  conv(x, w·scale, (c - mean)·scale, with pads)
 *
 * A scale or shift has one element for each channel, or one for all. It is folded where nothing else reads the value
 * between, and within the bounds that `rounding.ts` gives.
 */
import { isFloat } from "../graph/dtype.js";
import { type Call, contents, type OpName, producedBy, splatOf, type Value } from "../graph/graph.js";
import { isStatic, repeated } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { channelAxis, spatialOf } from "../ops/windows.js";
import { add, div, mul, op, sub } from "./match/ops.js";
import { type Constant, constant, either, filledWith, type Pattern, value } from "./match/pattern.js";
import { patternPass, rule } from "./match/rule.js";
import { type Channels, weighted } from "./match/weighted.js";
import { isQuantizedLayer } from "./quantization/layer-sources.js";
import { isModerateFactor, isModestBias, mayJoinShifts, mayScaleWeights, type Weighing } from "./rounding.js";

/** The result `y` of a convolution or a product, and its axis of channels. */
interface Weighed {
  readonly y: Value;
  readonly axis: number;
  readonly weights: Value;
}

/** What each channel is shifted or scaled by. */
interface PerChannel {
  readonly weighing: Weighing;
  readonly amounts: readonly number[];
  /** The amounts as a constant. */
  readonly vector: (b: Builder) => Value;
}

/** How an op's constant operand gives the amounts: on numbers, and in the graph. */
interface Amounts {
  ofNumber(operand: number): number;
  ofValue(b: Builder, operand: Value): Value;
}

const AS_GIVEN: Amounts = { ofNumber: (operand) => operand, ofValue: (_, operand) => operand };
const NEGATED: Amounts = { ofNumber: (operand) => -operand, ofValue: (b, operand) => b.neg(operand) };
const INVERTED: Amounts = { ofNumber: (operand) => 1 / operand, ofValue: (b, operand) => b.div(1, operand) };

const MAX_CHANNELS = 1 << 20;

/** The amounts in a float operand that varies only along the channels, and does not broadcast `y`. */
function perChannel({ ofNumber, ofValue }: Amounts) {
  return ({ y, axis, weights, operand }: Weighed & { operand: Constant }): PerChannel | undefined => {
    const channels = y.shape[axis];
    const missing = y.rank - operand.rank;
    if (!isFloat(y.dtype) || missing < 0 || typeof channels !== "number" || channels > MAX_CHANNELS) return undefined;
    if (!operand.shape.every((size, i) => size === 1 || (i + missing === axis && size === channels))) return undefined;
    const given = operand.constant.numbers().map(ofNumber);
    return {
      weighing: { weights, channels },
      amounts: given.length === 1 ? repeated(given[0], channels) : given,
      vector: (b) => b.broadcast(b.reshape(ofValue(b, operand), [-1]), [channels]),
    };
  };
}

const operand = constant("operand");

const shifted = <C extends Weighed>(y: Pattern<C>) =>
  either(add(y.single(), operand).with(perChannel(AS_GIVEN)), sub(y.single(), operand).with(perChannel(NEGATED)));

const scaled = <C extends Weighed>(y: Pattern<C>) =>
  either(mul(y.single(), operand).with(perChannel(AS_GIVEN)), div(y.single(), operand).with(perChannel(INVERTED)));

const channelled = <K extends OpName>(...ops: K[]) => weighted(...ops).with(({ given }) => ({ axis: given.y }));

/** The weights, with those of each channel that they give scaled. */
function scaledWeights(b: Builder, { weights, given }: { weights: Value } & Channels, factors: Value): Value {
  return b.mul(weights, b.reshape(factors, repeated(1, weights.rank).with(given.weights, -1)));
}

const convolution = channelled("conv", "conv_transpose")
  .as("y")
  .with(({ product }) => ({ bias: product.inputs.at(2) }))
  .where(({ bias }) => !bias || !!bias.constant);

const shiftIntoConvolution = rule("shift into convolution", {
  match: shifted(convolution),
  when: ({ bias, amounts, weighing }) =>
    bias?.constant ? mayJoinShifts(bias.constant, amounts, weighing) : isModestBias(amounts, weighing),
  replace(b, { product, x, weights, bias, vector }) {
    return b.emit({ ...product, inputs: [x, weights, bias ? b.add(bias, vector(b)) : vector(b)] });
  },
});

const scaleIntoConvolution = rule("scale into convolution", {
  // The weights of a grouped transposed convolution have no axis for all the channels that it gives.
  match: scaled(convolution.where(({ weights, given, y }) => weights.shape[given.weights] === y.shape[given.y])),
  when: ({ bias, amounts, weighing }) => mayScaleWeights(amounts, weighing, bias?.constant ? [bias.constant] : []),
  replace(b, found) {
    const { product, x, bias, vector } = found;
    const factors = vector(b);
    const newBias = bias ? [b.mul(bias, factors)] : [];
    return b.emit({ ...product, inputs: [x, scaledWeights(b, found, factors), ...newBias] });
  },
});

/** The weights of a layer whose operand is rounded too, as integers around zero with their scales. */
function storedWeights({ product, weights, given }: { product: Call; weights: Value } & Channels) {
  const stored = isQuantizedLayer(product) ? producedBy(weights, "dequantize") : undefined;
  const [levels, scales, zeros] = stored?.inputs ?? [];
  if (levels?.constant?.dtype !== "int8" || splatOf(zeros) !== 0) return undefined;
  return scales.rank === 0 || stored?.attrs.axis === given.weights ? { levels, scales } : undefined;
}

/** Training with rounded weights leaves the batch normalisation behind the layer. Its factors go into the scales. */
const scaleIntoLevels = rule("scale into levels", {
  match: scaled(convolution.where(({ product }) => product.op === "conv").with(storedWeights)),
  when: ({ amounts, levels }) =>
    amounts.every((factor) => isModerateFactor(factor, "float32")) &&
    (amounts.every((factor) => factor > 0) || !levels.constant?.numbers().includes(-128)),
  replace(b, found) {
    const { product, x, bias, vector, levels, scales, given } = found;
    const factors = vector(b);
    const signed = scaledWeights(b, { ...found, weights: b.cast(levels, "float32") }, b.op("sign", [factors]));
    const operands = [b.cast(signed, "int8"), b.mul(scales, b.abs(factors)), b.zeros(factors.shape, "int8")];
    const weights = b.op("dequantize", operands, { axis: given.weights });
    return b.emit({ ...product, inputs: [x, weights, ...(bias ? [b.mul(bias, factors)] : [])] });
  },
});

const byMatrix = channelled("matmul").where(({ weights }) => !!weights.constant);
const bareProduct = byMatrix.as("y");

/** The bias may have any shape that leaves the product its rank. */
const biasedProduct = add(byMatrix.as("unbiased").single(), constant("bias"))
  .as("y")
  .where(({ y, unbiased }) => y.rank === unbiased.rank);

/** Exact. It gives the shift the form in which `linear` takes a bias. */
const shiftAsBias = rule("shift as bias", {
  match: shifted(bareProduct),
  replace: (b, { y, vector }) => b.add(y, vector(b)),
});

const shiftIntoBias = rule("shift into bias", {
  match: shifted(biasedProduct),
  when: ({ bias, amounts, weighing }) => mayJoinShifts(bias.constant, amounts, weighing),
  replace: (b, { unbiased, bias, vector }) => b.add(unbiased, b.add(bias, vector(b))),
});

const scaleIntoProduct = rule("scale into product", {
  match: either(scaled(biasedProduct), scaled(bareProduct.with(() => ({ bias: undefined })))),
  when: ({ bias, amounts, weighing }) => mayScaleWeights(amounts, weighing, bias ? [bias.constant] : []),
  replace(b, found) {
    const { product, x, bias, vector } = found;
    const factors = vector(b);
    const y = b.op("matmul", [x, scaledWeights(b, found, factors)], product.attrs);
    return bias ? b.add(y, b.mul(bias, factors)) : y;
  },
});

/** The amounts are split into those before each axis and those after. */
const zeroPadded = op("pad", [value("x"), value("pads"), filledWith(0)], ({ attrs }) => attrs.mode === "constant").with(
  ({ x, pads }) => {
    const amounts = contents(pads);
    return isStatic(amounts) ? { sides: [amounts.slice(0, x.rank), amounts.slice(x.rank)] } : undefined;
  },
);

const paddingIntoConvolution = rule("padding into convolution", {
  match: op("conv", [zeroPadded])
    .call("conv")
    .with(({ conv: { attrs } }) => (attrs.pads === "same" ? undefined : { own: attrs.pads })),
  when: ({ x, conv, sides }) =>
    sides.every((side) => side[0] === 0 && side[channelAxis(conv.attrs.layout, x.rank)] === 0),
  replace(b, { x, conv, sides, own }) {
    const pads = sides.flatMap((side) => spatialOf(side, conv.attrs.layout)).map((amount, i) => amount + own[i]);
    return b.op("conv", conv.inputs.with(0, x), { ...conv.attrs, pads });
  },
});

export const fuseWeights = patternPass(
  "fuse weights",
  [
    shiftIntoConvolution,
    scaleIntoConvolution,
    scaleIntoLevels,
    shiftAsBias,
    shiftIntoBias,
    scaleIntoProduct,
    paddingIntoConvolution,
  ],
  ({ op }) => op === "conv" || op === "conv_transpose" || op === "matmul",
);
