/**
 * `onert`, XNNPACK and TFLite Micro add the terms of each channel to one float. That loses digits once there are hundreds, as in
 * the statistics of an image. One axis at a time, each sum is short.
 *
 *   MEAN(x[n, h, w, c], [1, 2])   →   MEAN(MEAN(x, [2]), [1, 2])
 */

import * as D from "../../../../graph/dim.js";
import { isStatic, resolveAxes } from "../../../../graph/shape.js";
import { countOf } from "../../../../graph/tensor.js";
import { constantTarget } from "../../../../ops/reshaping.js";
import { subgraphPass } from "../../operators/edit.js";
import { isOneOf, type OperatorTensor } from "../../operators/graph.js";
import { int32Vector, type OperatorList } from "../../operators/list.js";

const MOST_TERMS = 256;
const MOST_TERMS_IN_A_ROW = 4096;
/** What a dynamic size counts as, so that two of them are long. */
const LIKELY_SIZE = 64;

const likely = (size: D.Dim) => (typeof size === "number" ? size : LIKELY_SIZE);

/** The largest divisor up to the square root. */
function blockSize(length: number): number {
  let size = Math.floor(Math.sqrt(length));
  while (length % size !== 0) size--;
  return size;
}

type Reducing = (terms: OperatorTensor, axis: number) => OperatorTensor;

/** Shortens one long axis, by reducing blocks of it. That takes a reshape, which may have one dynamic size. */
function inBlocks(list: OperatorList, x: OperatorTensor, axis: number, reduceAlong: Reducing): OperatorTensor {
  const [length, ...rest] = x.shape.slice(axis);
  if (typeof length !== "number" || length <= MOST_TERMS || !isStatic(rest)) return x;
  const block = blockSize(length);
  const split = [D.product(x.shape.slice(0, axis)), length / block, block, countOf(rest)];
  const shorter = x.shape.with(axis, length / block);
  const [splitSizes, shorterSizes] = [constantTarget(x.shape, split), constantTarget(shorter, shorter)];
  if (block === 1 || !splitSizes || !shorterSizes) return x;
  const blocks = list.op("RESHAPE", [x, int32Vector(splitSizes)], { type: x.type, shape: split });
  return list.op("RESHAPE", [reduceAlong(blocks, 2), int32Vector(shorterSizes)], { type: x.type, shape: shorter });
}

export const splitLongSums = subgraphPass("split long sums", (editor) => {
  for (const reduction of editor.operators.filter(isOneOf("SUM", "MEAN"))) {
    const [x, listed] = reduction.inputs;
    if (x?.type !== "FLOAT32" || !listed?.data) continue;
    const axes = resolveAxes(listed.data.numbers(), x.shape.length).filter((axis) => x.shape[axis] !== 1);
    if (countOf(axes.map((axis) => likely(x.shape[axis]))) <= MOST_TERMS) continue;
    const list = editor.before(reduction);
    const reduceAlong: Reducing = (terms, axis) => {
      const type = { type: terms.type, shape: terms.shape.with(axis, 1) };
      return list.op(reduction.name, [terms, int32Vector([axis])], type, { keepDims: true });
    };
    // Along the last axis, vector code keeps many sums, and a layer's width stays as it is.
    const isWidth = axes[0] === x.shape.length - 1 && likely(x.shape[axes[0]]) <= MOST_TERMS_IN_A_ROW;
    if (axes.length === 1 && isWidth) continue;
    const terms = axes.length > 1 ? axes.slice(1).reduceRight(reduceAlong, x) : inBlocks(list, x, axes[0], reduceAlong);
    if (terms !== x) editor.update(reduction, { inputs: [terms, listed] });
  }
});
