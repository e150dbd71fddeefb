/** The rewrites of ONNX Runtime's optimiser that change results. Most are named as in its source. */
import * as D from "../../../graph/dim.js";
import { isFloat } from "../../../graph/dtype.js";
import { contents, type Node, producedBy, splatOf, type Value } from "../../../graph/graph.js";
import { isUnpadded } from "../../../ops/windows.js";
import { isModestBias } from "../../../passes/rounding.js";
import { type FenceRule, isExtremeFactor, madeBy, scaledChain, scaleIntoConv, smallConstant } from "../../fences.js";

/** The padding with zeros that `x` comes from. The optimiser looks through casts, and moves transposes aside. */
function zeroPadBehind(x: Value): Node<"pad"> | undefined {
  const between = producedBy(x, "cast", "transpose");
  if (between) return zeroPadBehind(between.inputs[0]);
  const pad = producedBy(x, "pad");
  return pad?.attrs.mode === "constant" && splatOf(pad.inputs[2]) === 0 ? pad : undefined;
}

/** Whether an image without pixels could fill a window once it is padded. A pool takes no such image. */
function mayPoolPaddingAlone(kernel: readonly number[], [image, amounts]: readonly Value[]): boolean {
  const sides = contents(amounts);
  return kernel.some((width, i) => {
    const [size, padding] = [image.shape[i + 2], D.add(sides[i + 2], sides[i + 2 + image.rank])];
    return size === 0 || (!D.atMost(1, size) && !D.atMost(padding, width - 1));
  });
}

/** Whether the pool's own padding does what the zeros do, and ONNX Runtime takes that much of it. */
function absorbs(pool: Node<"max_pool" | "average_pool">, pad: Node<"pad">): boolean {
  const [image, amounts] = pad.inputs;
  const { kernel, ceil } = pool.attrs;
  const isPlain = pool.inputs[0] === pad.outputs[0] && isUnpadded(pool.attrs) && !ceil;
  const fits = contents(amounts).every((amount, i) => D.atMost(amount, (kernel[(i % image.rank) - 2] ?? 1) - 1));
  if (!isPlain || !fits || mayPoolPaddingAlone(kernel, pad.inputs)) return false;
  return pool.op === "average_pool" || producedBy(image, "relu") !== undefined;
}

/**
 * Padding with zeros becomes that of the op which reads it. But a maximum's own padding never wins, an average with
 * `ceil` then counts its overhang, and a convolution takes the padding of its weights for that of its image.
 */
const padFusion: FenceRule = (node) => {
  if (node.op === "conv") return node.inputs.slice(1).flatMap((operand) => zeroPadBehind(operand)?.outputs ?? []);
  if (node.op !== "max_pool" && node.op !== "average_pool") return [];
  const pad = zeroPadBehind(node.inputs[0]);
  if (!pad) return [];
  // A pool that has taken in one padding would go on to take the one before.
  return absorbs(node, pad) ? (zeroPadBehind(pad.inputs[0])?.outputs ?? []) : pad.outputs;
};

/** (1 / x) · y → y / x, which is another number for integers, and drops any axes that only the 1 has. */
const divMulFusion: FenceRule = ({ op, inputs, outputs: [y] }, { isOnEdge }) => {
  if (op !== "mul") return [];
  return inputs.filter((factor) => {
    const [one, x] = producedBy(factor, "div")?.inputs ?? [];
    if (!one || splatOf(one) !== 1) return false;
    return !isFloat(y.dtype) || isOnEdge(y) || one.rank > x.rank;
  });
};

const isNeverNegative = (scalar: Value) => D.atMost(0, contents(scalar)[0]);

/** gather(x, range(start, limit, step)) → a slice with those bounds, where negative ones mean something else. */
const gatherToSliceFusion: FenceRule = ({ op, inputs: [, positions] }) => {
  const range = op === "gather" && producedBy(positions, "range");
  return range && !range.inputs.every(isNeverNegative) ? [positions] : [];
};

/** The one size of a new shape that is not fixed becomes -1, which has no meaning beside a size of 0. */
const reshapeFusion: FenceRule = ({ op, inputs: [, shape], outputs: [y] }) =>
  op === "reshape" && y.shape.includes(0) && producedBy(shape, "concat") ? [shape] : [];

/** The fusions into layer normalisation take the mean of any power for a variance. */
const layerNormFusion: FenceRule = ({ op, inputs }) =>
  op === "reduce_mean" && producedBy(inputs[0], "pow") ? inputs : [];

/** The one number by which `value` is multiplied or divided, if that is how it comes about. */
function scaleOf(value: Value): Value | undefined {
  return producedBy(value, "mul", "div")?.inputs.find(({ constant }) => constant?.size === 1);
}

/**
 * A scale before or after a product of matrices becomes a float32 factor of its sums, and a divisor its reciprocal. Several in a
 * row are multiplied, which may overflow.
 */
const matMulScaleFusion: FenceRule = ({ op, inputs, outputs: [y] }, { isOnEdge }) => {
  function changesResult(scaled: Value): boolean {
    const scale = scaleOf(scaled);
    if (!scale || !isFloat(y.dtype)) return false;
    const followsScale = scaledChain(scaled).slice(1).some(scaleOf);
    return followsScale || y.dtype === "float64" || isOnEdge(y) || isExtremeFactor(scale);
  }
  if (op === "matmul") return inputs.flatMap(scaledChain).filter(changesResult);
  return y && changesResult(y) ? madeBy(inputs.flatMap(scaledChain), "matmul") : [];
};

/** The transpose that `x` comes from. A scale in between is folded away first. */
function transposeBehind(x: Value): Node<"transpose"> | undefined {
  const between = scaleOf(x) ? x.producer : producedBy(x, "cast");
  const operand = between?.inputs.find(({ constant }) => !constant);
  return operand ? transposeBehind(operand) : producedBy(x, "transpose");
}

/**
 * A product takes in a transpose that moves the first axis behind the batch, and then divides by that axis's size. It
 * needs operands of one rank, which the optimiser forgets to check where a cast stands in between.
 */
const matMulTransposeFusion: FenceRule = ({ op, inputs }) => {
  if (op !== "matmul") return [];
  return inputs.filter((x) => {
    const transpose = transposeBehind(x);
    if (!transpose || x.rank < 3 || transpose.attrs.perm.indexOf(0) < x.rank - 2) return false;
    if (inputs[0].rank !== inputs[1].rank) return transpose.outputs[0].dtype !== x.dtype;
    return !D.atMost(1, transpose.inputs[0].shape[0]);
  });
};

/** A product by one matrix takes in a transpose of its left operand's last two axes, and then fails on a batch of 0. */
const matMulSwapFusion: FenceRule = ({ op, inputs: [x, matrix] }) => {
  if (op !== "matmul" || matrix.rank !== 2) return [];
  const isSwapped = transposeBehind(x)?.attrs.perm.at(-1) === x.rank - 2;
  const hasBatch = x.shape.slice(0, -2).every((size) => D.atMost(1, size));
  return isSwapped && !hasBatch ? [x] : [];
};

/** A constant that is added to a product becomes its bias, from which the sums start. A large one rounds every term. */
const shiftIntoProduct: FenceRule = ({ op, inputs }) => {
  const shift = op === "add" ? inputs.map(smallConstant).find(Boolean) : undefined;
  if (!shift) return [];
  return inputs.filter((x) => {
    const product = producedBy(x, "conv", "matmul");
    const bias = product?.inputs[2] && smallConstant(product.inputs[2]);
    return product && isFloat(x.dtype) && !isModestBias([...shift, ...(bias ?? [])]);
  });
};

/** Two roundings in a row become one, to steps that neither of them has. */
const doubleQdqPairsRemover: FenceRule = ({ op, inputs: [x] }) => {
  const earlier = op === "quantize" && producedBy(x, "dequantize");
  return earlier && producedBy(earlier.inputs[0], "quantize") ? [x] : [];
};

export const optimizerFences: readonly FenceRule[] = [
  padFusion,
  divMulFusion,
  gatherToSliceFusion,
  reshapeFusion,
  layerNormFusion,
  matMulScaleFusion,
  matMulTransposeFusion,
  matMulSwapFusion,
  scaleIntoConv,
  shiftIntoProduct,
  doubleQdqPairsRemover,
];
