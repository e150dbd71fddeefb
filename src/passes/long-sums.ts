/**
 * Many kernels add term after term, so that a sum of n terms that are alike is off by about n · 2⁻²⁶ of its size. A fixed axis
 * is cut into blocks, each of which is short:
 *
 *   sum(x[n, 48000, c], [1])   →   sum(sum(x[n, 240, 200, c], [2]), [1])
 *
 * A dynamic axis cannot be cut without computing sizes, which Circle lacks and XNNPACK does not take. There each term is
 * cut instead. Its leading part is a multiple of the last place of s, so those add up exactly in any order, and the rest is small:
 *
 *   s = 2 · sum(|x|);  leading = (x + s) - s;  sum(x)   →   sum(leading) + sum(x - leading)
 */
import * as D from "../graph/dim.js";
import { allNodes, type Call, type Graph, producedBy, type Value } from "../graph/graph.js";
import { repeated, type Shape } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { constantTarget } from "../ops/reshaping.js";
import type { Pass } from "./capabilities.js";
import { valuesReadBy } from "./leading-to.js";
import { rulePass } from "./rewrite.js";

export type Sum = Call<"reduce_sum"> | Call<"reduce_mean">;

/** So many are off by less than 1e-5, even if they are alike and all round the same way. */
export const MOST_TERMS = 256;
/** Along a last axis, vector code keeps many sums, and a layer's width stays as it is. */
const MOST_TERMS_IN_A_ROW = 4096;
/** Below this, no term overflows when it is cut. */
const LARGEST_TOTAL = 2 ** 126;
/** A float counts no further. */
const LARGEST_COUNT = 2 ** 24;

/** Levels are summed exactly, by an integer kernel. */
export function isFloatSum(call: Call): call is Sum {
  if (call.op !== "reduce_sum" && call.op !== "reduce_mean") return false;
  const [x] = call.inputs;
  return x.dtype === "float32" && !producedBy(x, "dequantize");
}

const summedAxes = ({ inputs: [x], attrs }: Sum): number[] => attrs.axes.filter((axis) => x.shape[axis] !== 1);

/** Whether it has more terms than that, along more than one axis. */
export function spansAxes(sum: Sum, most: number): boolean {
  const sizes = summedAxes(sum).map((axis) => sum.inputs[0].shape[axis]);
  return sizes.length > 1 && D.atMost(most + 1, D.product(sizes));
}

/** mean(x, [2, 3])   →   mean(mean(x, [3]), [2, 3]) */
export function byAxes(b: Builder, sum: Sum): Value {
  const [, ...inner] = summedAxes(sum);
  const along = (terms: Value, axis: number) => b.op(sum.op, [terms], { axes: [axis], keepDims: true });
  return b.op(sum.op, [inner.reduceRight(along, sum.inputs[0])], sum.attrs);
}

/** A sum along several axes is already taken one axis at a time, and the last of those sums stands alone. */
function longFixedAxis(sum: Sum): number | undefined {
  const [x] = sum.inputs;
  const axes = summedAxes(sum);
  const isAcrossRows = axes.length === 1 && !sum.attrs.axes.includes(x.rank - 1);
  const most = isAcrossRows ? MOST_TERMS : MOST_TERMS_IN_A_ROW;
  return axes.find((axis) => typeof x.shape[axis] === "number" && x.shape[axis] > most);
}

const hasDynamicAxis = ({ inputs: [x], attrs }: Sum) => attrs.axes.some((axis) => typeof x.shape[axis] !== "number");

/** A divisor near the square root, or that root itself, for a length that then has to be padded. */
function blockSize(length: number): number {
  const root = Math.floor(Math.sqrt(length));
  for (let size = root; size >= root / 4; size--) if (length % size === 0) return size;
  return root;
}

/** The shapes in which the blocks are reduced, and to which their results return, if reshapes to constant sizes reach both. */
function blockShapes(whole: Shape, axis: number, block: number): readonly [Shape, Shape] | undefined {
  const count = Number(whole[axis]) / block;
  const inner = axis === whole.length - 1 ? [] : [D.product(whole.slice(axis + 1))];
  const blocks = [D.product([...whole.slice(0, axis), count]), block, ...inner];
  const shorter = whole.with(axis, count);
  return constantTarget(whole, blocks) && constantTarget(shorter, shorter) ? [blocks, shorter] : undefined;
}

function inBlocks(b: Builder, sum: Sum): Value | undefined {
  const [x] = sum.inputs;
  const axis = longFixedAxis(sum);
  if (axis === undefined) return undefined;
  const length = Number(x.shape[axis]);
  const block = blockSize(length);
  const padded = Math.ceil(length / block) * block;
  const shapes = blockShapes(x.shape.with(axis, padded), axis, block);
  if (!shapes) return undefined;
  const none = repeated(0, x.rank);
  const whole = b.pad(x, none, none.with(axis, padded - length));
  const parts = b.op(sum.op, [b.reshape(whole, shapes[0])], { axes: [1], keepDims: true });
  const y = b.op(sum.op, [b.reshape(parts, shapes[1])], sum.attrs);
  return sum.op === "reduce_mean" ? b.mul(y, padded / length) : y;
}

/** An infinity, a NaN or an overflow is left to the plain sum. */
function byLeadingParts(b: Builder, sum: Sum): Value {
  const [x] = sum.inputs;
  const { axes, keepDims } = sum.attrs;
  const added = (terms: Value) => b.sum(terms, axes, keepDims);
  const total = b.sum(b.abs(x), axes, true);
  const shift = b.add(total, total);
  const leading = b.sub(b.add(x, shift), shift);
  const exact = b.add(added(leading), added(b.sub(x, leading)));
  const fits = b.less(keepDims ? total : b.squeeze(total, axes), LARGEST_TOTAL);
  const [plain] = b.emit(sum);
  if (sum.op === "reduce_sum") return b.select(fits, exact, plain);
  // The MEAN of `onert` divides each term, and Circle computes no sizes, so the terms are counted.
  const count = added(b.cast(b.equal(x, x), x.dtype));
  const isCounted = b.and(b.less(0, count), b.less(count, LARGEST_COUNT));
  return b.select(b.and(fits, isCounted), b.div(exact, count), plain);
}

/** A pass over the chosen sums, except those whose digits a rounding drops. */
function sumsPass(name: string, isChosen: (sum: Sum) => boolean, replace: (b: Builder, sum: Sum) => Value | undefined) {
  const applies = (call: Call): call is Sum => isFloatSum(call) && isChosen(call);
  return rulePass(name, applies, (graph) => {
    const rounded = new Set(valuesReadBy(graph, ({ op }) => op === "quantize"));
    return (b, call, { outputs: [y] }) => (applies(call) && !rounded.has(y) ? replace(b, call) : undefined);
  });
}

/** For a runtime whose sums over a small image keep their digits. */
export const sumLargeImagesByAxes = sumsPass("sum by axes", (sum) => spansAxes(sum, MOST_TERMS_IN_A_ROW), byAxes);

export const sumInBlocks = sumsPass("sum in blocks", (sum) => longFixedAxis(sum) !== undefined, inBlocks);

/** Such an axis is left between dynamic ones, where no reshape to constant sizes makes blocks. */
const hasVeryLongAxis = ({ inputs: [x], attrs }: Sum) =>
  attrs.axes.some((axis) => D.atMost(MOST_TERMS_IN_A_ROW + 1, x.shape[axis]));

/** That takes many more passes over the terms. So a dynamic axis, which is seldom long, needs `mayBeLong`. */
export const sumByLeadingParts = (mayBeLong: boolean): Pass =>
  sumsPass("sum by leading parts", (sum) => hasVeryLongAxis(sum) || (mayBeLong && hasDynamicAxis(sum)), byLeadingParts);

export const hasDynamicSum = (graph: Graph): boolean =>
  allNodes(graph).some((node) => isFloatSum(node) && hasDynamicAxis(node));
