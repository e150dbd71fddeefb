/**
 * Pruned weights. The axes, and after them the axes of a block, are the levels of a tree in `traversalOrder`.
 * A level lists either all its positions, or for each parent those that are present, as in CSR.
 */
import { ensure, refuse } from "../../../graph/errors.js";
import { stridesOf } from "../../../graph/shape.js";
import { allocate, countOf, Tensor } from "../../../graph/tensor.js";
import type { Unread } from "../flatbuffer/fields.js";
import { sparseIndexVectors, type sparsity } from "../schema/model.js";

type Sparsity = typeof sparsity.absent;

const MAX_ELEMENTS = 2 ** 28;

function levelsOf({ dimMetadata }: Sparsity) {
  const vector = (type: number, read: Unread) => {
    ensure(type >= 1 && type <= sparseIndexVectors.length, "a sparse tensor has no indices");
    return read(sparseIndexVectors[type - 1]).values;
  };
  return dimMetadata.map((level) =>
    level.format === "DENSE"
      ? { size: level.denseSize }
      : {
          segments: vector(level.arraySegmentsType, level.arraySegments),
          present: vector(level.arrayIndicesType, level.arrayIndices),
        },
  );
}

export function storedCount(layout: Sparsity): number {
  const count = levelsOf(layout).reduce(
    (parents, level) => (level.present ? level.present.length : parents * level.size),
    1,
  );
  ensure(count >= 0, "a sparse tensor has a negative size");
  return count;
}

export function densify(layout: Sparsity, shape: readonly number[], values: Tensor): Tensor {
  const { traversalOrder, blockMap } = layout;
  const levels = levelsOf(layout);
  const rank = shape.length;
  const count = countOf(shape);
  if (count > MAX_ELEMENTS) refuse(`a sparse tensor has ${count} elements, and at most ${MAX_ELEMENTS} are supported`);
  const misfit = "the layout of a sparse tensor does not suit its shape";
  ensure(levels.length === rank + blockMap.length && levels.length === traversalOrder.length && count > 0, misfit);
  const strides = stridesOf(shape);
  const blockSize = (axis: number) =>
    blockMap.includes(axis) ? (levels[traversalOrder.indexOf(rank + blockMap.indexOf(axis))]?.size ?? Number.NaN) : 1;

  let offsets = [0];
  for (const [depth, level] of levels.entries()) {
    const axis = traversalOrder[depth];
    const step = axis < rank ? strides[axis] * blockSize(axis) : strides[blockMap[axis - rank]];
    ensure(
      step > 0 && (level.present ? level.segments.length > offsets.length : offsets.length * level.size <= count),
      misfit,
    );
    offsets = offsets.flatMap((offset, parent) => {
      if (!level.present) return Array.from({ length: level.size }, (_, position) => offset + position * step);
      const start = level.segments[parent];
      const end = level.segments[parent + 1];
      ensure(start >= 0 && start <= end, misfit);
      return level.present.slice(start, end).map((position) => offset + position * step);
    });
  }
  ensure(offsets.length === values.size && offsets.every((offset) => offset >= 0 && offset < count), misfit);
  const dense = allocate(values.dtype, count);
  for (const [i, offset] of offsets.entries()) dense[offset] = values.data[i];
  return Tensor.wrap(values.dtype, shape, dense);
}
