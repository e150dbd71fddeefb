/**
 * Ops that move the positions within blocks of an image into the batch, and back. TensorFlow wraps a convolution in
 * the pair to dilate it, and the builder makes one dilated convolution of the three.
 */

import * as D from "../graph/dim.js";
import { ensure } from "../graph/errors.js";
import { type Call, contents, producedBy, type Value } from "../graph/graph.js";
import { indices, invert, isStatic, repeated, type Shape, sameShape } from "../graph/shape.js";
import { countOf } from "../graph/tensor.js";
import type { Axes } from "./axes/map.js";
import { ELEMENTWISE, keepingAxes } from "./axes/patterns.js";
import type { Builder } from "./builder/builder.js";
import { ensureSizes, type Family, sharedDType } from "./definition.js";
import { definitionOf } from "./index.js";
import { extraUnitAxes } from "./reshaping.js";

interface Blocks {
  /** One size for each of the axes that follow the batch; there may be fewer than these. */
  readonly blocks: readonly number[];
}

/** The second operand holds the padding, or the cropping, of each axis with a block: all before, then all after. */
interface Attributes {
  space_to_batch: Blocks;
  batch_to_space: Blocks;
}

declare module "../graph/graph.js" {
  interface OpAttributes extends Attributes {}
}

function margins(x: Value, amounts: Value, blocks: readonly number[]): Shape {
  ensureSizes(1, amounts);
  const known = contents(amounts);
  const valid = blocks.length < x.rank && known.length === 2 * blocks.length && blocks.every((block) => block > 0);
  ensure(valid, () => `blocks of [${blocks}] do not suit rank ${x.rank}`);
  return blocks.map((_, i) => D.add(known[i], known[i + blocks.length]));
}

const halves = (b: Builder, amounts: Value, count: number) =>
  [0, count].map((first) => indices(count).map((i) => b.gather(amounts, first + i)));

/** [batch, count 1, block 1, count 2, block 2, …, rest] to [block 1, block 2, …, batch, count 1, count 2, …, rest]. */
const blocksFirst = (count: number) => [
  ...indices(count).map((i) => 2 * i + 2),
  0,
  ...indices(count).map((i) => 2 * i + 1),
  2 * count + 1,
];

function pad(b: Builder, x: Value, before: readonly Value[], after: readonly Value[]): Value {
  const rest = repeated(0, x.rank - before.length - 1);
  return b.pad(x, [0, ...before, ...rest], [0, ...after, ...rest]);
}

const crop = (b: Builder, x: Value, before: readonly Value[], after: readonly Value[]) =>
  before.reduce((y, start, i) => b.slice(y, i + 1, start, b.sub(b.size(y, i + 1), after[i])), x);

/** The axes of size 1 that a node adds (or, with `removed`, drops) between the batch and the channels. */
function unitAxes(value: Value, removed: boolean): { source: Value; axes: number[] } {
  const source = producedBy(value, "reshape", "squeeze", "unsqueeze")?.inputs[0];
  const axes =
    source && (removed ? extraUnitAxes(source.shape, value.shape) : extraUnitAxes(value.shape, source.shape));
  return source && axes ? { source, axes } : { source: value, axes: [] };
}

/** conv(space_to_batch(x)) and then batch_to_space, perhaps with axes of size 1 around a convolution in one dimension. */
function dilatedConvolution(b: Builder, y: Value, crops: Value, blocks: readonly number[]): Value | undefined {
  const outer = unitAxes(y, true);
  const conv = producedBy(outer.source, "conv");
  if (conv?.attrs.layout !== "channels_last" || y.rank !== blocks.length + 2) return undefined;
  const [image, ...weights] = conv.inputs;
  const inner = outer.axes.length > 0 ? unitAxes(image, false) : { source: image, axes: [] };
  const split = producedBy(inner.source, "space_to_batch");
  const { strides, dilations, pads } = conv.attrs;
  const spatial = outer.axes.every((axis) => axis > 0 && axis < image.rank - 1) && sameShape(inner.axes, outer.axes);
  if (!split || !sameShape(split.attrs.blocks, blocks) || !spatial) return undefined;
  if (pads === "same" || pads.some((amount) => amount > 0) || strides.some((stride) => stride > 1)) return undefined;

  const widen = <T>(items: readonly T[], filler: T) =>
    outer.axes.reduce((all, axis) => all.toSpliced(axis - 1, 0, filler), items);
  const convolve = (x: Value, amounts: readonly number[]) => {
    const sides = [amounts.slice(0, blocks.length), amounts.slice(blocks.length)];
    const attrs = {
      ...conv.attrs,
      dilations: widen(blocks, 1).map((block, i) => block * dilations[i]),
      pads: sides.flatMap((side) => widen(side, 0)),
    };
    return b.squeeze(b.op("conv", [b.unsqueeze(x, outer.axes), ...weights], attrs), outer.axes);
  };
  // What is padded only to fill the last block is cropped again, and so cancels even where the sizes are dynamic.
  const [x, paddings] = split.inputs;
  const net = contents(b.sub(paddings, crops));
  if (isStatic(net) && net.every((amount) => amount >= 0)) return convolve(x, net);
  const [[before, after], [start, end]] = [paddings, crops].map((amounts) => halves(b, amounts, blocks.length));
  return crop(
    b,
    convolve(
      pad(b, x, before, after),
      net.map(() => 0),
    ),
    start,
    end,
  );
}

/** More than the bias, scale and activation that stand between a convolution and its batch_to_space. */
const MAX_EPILOGUE = 8;

function dilatedWithEpilogue(
  b: Builder,
  y: Value,
  crops: Value,
  blocks: readonly number[],
  budget: number,
): Value | undefined {
  const node = y.producer;
  if (!node || definitionOf(node).axes !== ELEMENTWISE || budget === 0) return dilatedConvolution(b, y, crops, blocks);
  const varying = node.inputs.filter((input) => !input.constant || input.shape.slice(0, -1).some((size) => size !== 1));
  const dilated = varying.length === 1 ? dilatedWithEpilogue(b, varying[0], crops, blocks, budget - 1) : undefined;
  if (!dilated || !sameShape(varying[0].shape, y.shape)) return undefined;
  return b.emit({ ...node, inputs: node.inputs.map((input) => (input === varying[0] ? dilated : input)) } as Call)[0];
}

const blockAxes: Axes<Blocks> = ({ inputs: [x], attrs }) => keepingAxes(x, "mixed", indices(1 + attrs.blocks.length));

export const blockOps: Family<keyof Attributes> = {
  space_to_batch: {
    operands: ["x", "paddings"],
    axes: blockAxes,
    moves: true,
    data: ["x"],
    infer([x, paddings], { blocks }) {
      const counts = margins(x, paddings, blocks).map((margin, i) =>
        D.floorDiv(D.add(x.shape[i + 1], margin), blocks[i]),
      );
      return {
        dtype: sharedDType(x),
        shape: [D.mul(x.shape[0], countOf(blocks)), ...counts, ...x.shape.slice(blocks.length + 1)],
      };
    },
    decompose(b, [x, paddings], { blocks }) {
      const [before, after] = halves(b, paddings, blocks.length);
      const padded = pad(b, x, before, after);
      const counts = blocks.map((block, i) => b.floorDiv(b.size(padded, i + 1), block));
      const rest = x.shape.slice(blocks.length + 1);
      const tiles = b.reshape(padded, [x.shape[0], ...blocks.flatMap((block, i) => [counts[i], block]), b.count(rest)]);
      return b.reshape(b.transpose(tiles, blocksFirst(blocks.length)), [
        D.mul(x.shape[0], countOf(blocks)),
        ...counts,
        ...rest,
      ]);
    },
  },
  batch_to_space: {
    operands: ["x", "crops"],
    axes: blockAxes,
    moves: true,
    data: ["x"],
    infer([x, crops], { blocks }) {
      const sizes = margins(x, crops, blocks).map((margin, i) => D.sub(D.mul(x.shape[i + 1], blocks[i]), margin));
      ensure(!sizes.some((size) => D.atMost(size, -1)), "more is cropped than there is");
      return {
        dtype: sharedDType(x),
        shape: [D.floorDiv(x.shape[0], countOf(blocks)), ...sizes, ...x.shape.slice(blocks.length + 1)],
      };
    },
    simplify: (b, [x, crops], { blocks }) => dilatedWithEpilogue(b, x, crops, blocks, MAX_EPILOGUE),
    decompose(b, [x, crops], { blocks }) {
      const batch = D.floorDiv(x.shape[0], countOf(blocks));
      const counts = x.shape.slice(1, blocks.length + 1);
      const rest = x.shape.slice(blocks.length + 1);
      const tiles = b.transpose(
        b.reshape(x, [...blocks, batch, ...counts, b.count(rest)]),
        invert(blocksFirst(blocks.length)),
      );
      const [before, after] = halves(b, crops, blocks.length);
      return crop(
        b,
        b.reshape(tiles, [batch, ...counts.map((count, i) => D.mul(count, blocks[i])), ...rest]),
        before,
        after,
      );
    },
  },
};
