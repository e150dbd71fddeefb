"""Cases of ops that move elements about."""

import itertools

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from .arithmetic import op


def shapes(t):
    x, y, image = t.floats("n", "t", 6), t.floats("n", "t", 6, key=1), t.floats("n", 4, 6, 8)
    n, time = tf.shape(x)[0], tf.shape(x)[1]
    yield "Shape", [tf.shape(x), tf.shape(x, tf.int64), *raw.ShapeN(input=[x, image]), raw.Size(input=x), op("Rank", x)]
    yield "Reshape", [tf.reshape(x, shape) for shape in ([-1, 3], [n, -1], [time, n, 2, 3], t.given([2, -1, 3]))]
    yield "Reshape to nothing", tf.reshape(x[:, :0], [0, 5])
    yield "ExpandDims", [tf.expand_dims(x, axis) for axis in (0, 2, -1, -4)]
    yield "Squeeze", [tf.squeeze(t.floats(1, 3, 1)), tf.squeeze(x[:, :1], -2), tf.squeeze(x[None], [0])]
    yield "Transpose", [tf.transpose(x, [1, 2, 0]), op("ConjugateTranspose", x, [2, 1, 0])]
    yield "Concat", [tf.concat([x, y, x], -1), tf.concat([x, y], 1), raw.Concat(concat_dim=0, values=[x, y])]
    yield "Pack", [tf.stack([x, y], axis) for axis in (0, 2, -1)] + [tf.stack([n, 3, time])]
    yield "Unpack", tf.unstack(x, axis=-1)[::5]
    yield "Split", tf.split(x, 3, -1) + tf.split(tf.concat([x, y], 1), 2, 1)
    yield "SplitV", tf.split(x, [1, -1, 2], 2) + tf.split(x, [2, -1], 1) + tf.split(x, tf.stack([time - 1, 1]), 1)
    yield "Tile", [tf.tile(x, [2, 1, 3]), tf.tile(x, [1, n, 1]), tf.tile(x, t.given([1, 2, 2]))]
    yield "BroadcastTo", [tf.broadcast_to(x[:, :1], [2, n, time, 6]), tf.broadcast_to(x[0, 0], t.given([3, 6]))]
    yield "BroadcastArgs", op("BroadcastArgs", tf.shape(x[:, :1]), [4, 1, 5, 1])
    yield "Fill", [tf.fill([n, 2], 1.5), tf.fill(t.given([2, 3]), x[0, 0, 0]), tf.fill([time], True)]
    yield "Empty", raw.Empty(shape=[n, 2], dtype=tf.float32, init=True)
    yield "Range", [tf.range(time), tf.range(time, -3, -2), tf.range(0.5, tf.cast(time, tf.float32), 0.75)]
    yield "LinSpace", [op("LinSpace", x[0, 0, 0], 3.0, count) for count in (1, 5, time)] + [tf.linspace(0.0, 1.0, time)]
    pads = [[0, 0], [2, 1], [0, 3]]
    yield "Pad", [tf.pad(x, pads), tf.pad(x, [[0, n], [time, 0], [1, 1]]), tf.pad(x, t.given(pads))]
    yield "PadV2", [tf.pad(x, pads, constant_values=value) for value in (2.5, x[0, 0, 0])]
    yield "MirrorPad", [tf.pad(x, p, mode) for mode in ("REFLECT", "SYMMETRIC") for p in (pads, t.given(pads))]
    yield "Reverse", [tf.reverse(x, [1]), tf.reverse(x, [0, -1]), op("Reverse", x, [False, True, True])]
    lengths = t.ints("n", low=0, high=6)
    yield "ReverseSequence", tf.reverse_sequence(x, lengths, 1, 0)
    yield "ReverseSequence late axes", tf.reverse_sequence(tf.transpose(x, [1, 2, 0]), lengths, 0, 2)
    yield "Roll", [tf.roll(x, 2, 2), tf.roll(x, [-13, 1, 3], [1, -1, 1]), tf.roll(x, t.given(-2), 1)]
    yield "DepthToSpace", [tf.nn.depth_to_space(image, 2), tf.nn.space_to_depth(image, 2)]
    blocks = tf.space_to_batch(image, [2, 3], [[1, 1], [0, 3]])
    yield "SpaceToBatchND", [blocks, tf.space_to_batch(x, [3], [[1, -(time + 1) % 3]])]
    yield "BatchToSpaceND", tf.batch_to_space(blocks * 2, [3, 2], [[0, 2], [1, 0]])
    square = op("SpaceToBatch", image, [[1, 1], [2, 0]], block_size=2)
    yield "SpaceToBatch", [square, op("BatchToSpace", square, [[0, 1], [1, 0]], block_size=2)]


def slices(t):
    x, fixed = t.floats("n", "t", 6), t.floats(3, 5, 6)
    time, two, back = tf.shape(x)[1], t.given(2), t.given(-2)
    s = np.s_
    indices = [
        s[0], s[-1], s[:, 1:], s[:, :-1], s[:, ::2], s[:, ::-1], s[:, -2::-2], s[:, 3:1:-1], s[:, 100:-100:-3],
        s[:, -100:100], s[:, 4:2], s[:, -100::-1], s[..., 1], s[..., None], s[None, ..., None, 2:4], s[0, ..., -1],
        s[:, None, -1, ::-2], s[0, 1, 2], s[..., 0, :, :], s[None, None], s[:, two:], s[:, :back], s[:, back],
        s[:, two], s[:, back::-1], s[:, 4:two:-1], s[:, ::two], s[:, time - 3 : time - 1], s[:, time // 3],
        s[:, ::back], s[:, 1:4:two],
    ]  # fmt: skip
    for number, index in enumerate(indices):
        yield f"StridedSlice {number}", [x[index], fixed[index]]
    for begin, end, shrink in itertools.product((0, 2, 5), (0, 3, 6), (0, 2)):
        masks = {"begin_mask": begin, "end_mask": end, "shrink_axis_mask": shrink}
        yield (
            f"StridedSlice masks {begin} {end} {shrink}",
            tf.strided_slice(x, [0, 1, 4], [1, 3, 1], [1, 1, -2], **masks),
        )
    yield "StridedSlice new axis over shrink", tf.strided_slice(x, [0, 0], [1, 1], new_axis_mask=1, shrink_axis_mask=3)
    yield "StridedSlice of a shape", [tf.shape(x)[1:], tf.shape(x)[::-1], tf.shape(x)[-1]]
    yield "Slice", [tf.slice(x, [0, 1, 2], [-1, 3, -1]), tf.slice(x, [0, two, 0], [1, time - 3, 6])]
    yield "Slice of computed size", tf.slice(x, t.given([0, 1, 2]), t.given([-1, 2, -1]))
    yield (
        "TensorStridedSliceUpdate",
        op("TensorStridedSliceUpdate", x, [0, 1], [0, 5], [1, 2], x[:, :2] * 2, end_mask=1),
    )


def indexing(t):
    x, table, ids = t.floats("n", 5, 4), t.floats(5, 4), t.ints("n", "m", low=0, high=4)
    pairs = t.ints("n", "m", 2, low=0, high=4)
    yield "Gather", [op("Gather", table, ids), tf.gather(x, ids, axis=-1), tf.gather(x, 2, axis=1)]
    yield "Gather in batches", [tf.gather(x, ids, batch_dims=1, axis=axis) for axis in (1, 2)]
    yield "Gather along the last axis", op("GatherV2", x, t.ints("n", 5, 3, low=0, high=4), 2, batch_dims=-1)
    yield "GatherNd", [tf.gather_nd(table, pairs), tf.gather_nd(table, pairs[..., :1])]
    yield "GatherNd in batches", tf.gather_nd(x, pairs, batch_dims=1)
    yield "OneHot", [tf.one_hot(t.ints("n", 6, low=-3, high=7), 5, 2.0, -1.0, axis) for axis in (-1, 0, 1)]
    yield "OneHot of computed depth", tf.one_hot(ids, tf.shape(x)[0] + 2, dtype=tf.int32)
    updates = t.floats("n", "m")
    yield "ScatterNd", [tf.scatter_nd(pairs, updates, [5, 4]), tf.scatter_nd([[1], [1]], table[:2], tf.shape(table))]
    for name in "Add", "Sub", "Max", "Min":
        yield f"TensorScatter{name}", op(f"TensorScatter{name}", table, pairs, updates)
    yield "TensorScatterUpdate", op("TensorScatterUpdate", table, t.given([[3], [0]]), table[1:3] * 2)
    yield "Where", [tf.where(x > 0), tf.where(ids), tf.boolean_mask(x, x[:, :, 0] > 0)]
    values = t.ints("t", low=0, high=4)
    yield "Unique", [*tf.unique(values), *tf.unique_with_counts(tf.cast(values, tf.float32), tf.int64)]
    yield "UniqueV2", [*op("UniqueV2", values, [0]), *op("UniqueWithCountsV2", values, [0])]
    yield "ListDiff", op("ListDiff", values, [1, 3])
    yield "InvertPermutation", op("InvertPermutation", t.given([2, 0, 3, 1]))
    rows = t.floats("t", 3)
    parts, places = tf.dynamic_partition(rows, values, 4), tf.dynamic_partition(tf.range(tf.size(values)), values, 4)
    yield "DynamicPartition", parts + tf.dynamic_partition(updates, ids, 4)
    yield "DynamicStitch", [tf.dynamic_stitch(places, parts), op("ParallelDynamicStitch", places, parts)]
    yield (
        "DynamicStitch with repeats",
        tf.dynamic_stitch([tf.range(5), t.given([[3, 1]])], [table, table[None, :2] * 2]),
    )
    yield "UnravelIndex", op("UnravelIndex", values * 5, [2, 3, 4])


def matrices(t):
    x, wide, square = t.floats("n", 3, 4), t.floats("n", "m", "t"), t.floats("n", 4, 4) + 4 * tf.eye(4)[::-1]
    for left, right in itertools.product((False, True), repeat=2):
        yield f"MatMul {left} {right}", op("MatMul", square[0], t.weights(4, 4), transpose_a=left, transpose_b=right)
        yield f"BatchMatMul {left} {right}", op("BatchMatMul", square, square * square, adj_x=left, adj_y=right)
    yield "BatchMatMulV2", [op("BatchMatMulV2", x, t.weights(4, 2)), op("BatchMatMulV2", x, t.floats(2, 1, 4, 5))]
    yield "BatchMatMulV3", op("BatchMatMulV3", *[t.ints("n", 4, 4, dtype="int8")] * 2, Tout=tf.int32)
    yield "tensordot", tf.tensordot(x, t.weights(4, 5), 1)
    for equation, operands in {
        "abc,cde->abde": (x, t.weights(4, 2, 3)),
        "...ij,...kj->...ik": (x, square),
        "aij,akl->lj": (x, square),
        "aii->ai": (square,),
        "aii->": (square,),
        "a...->...a": (x,),
        "...j,...j->...": (x, t.floats(2, 1, 1, 4)),
    }.items():
        yield f"Einsum {equation}", raw.Einsum(inputs=operands, equation=equation)
    yield "MatrixBandPart", [tf.linalg.band_part(wide, *band) for band in ((-1, 0), (0, -1), (1, 2), (-1, -1))]
    yield "MatrixBandPart computed", tf.linalg.band_part(wide, t.given(-1), t.given(1))
    yield "MatrixDiag", [op("MatrixDiag", wide), op("MatrixDiagPart", wide), op("MatrixSetDiag", x, x[..., 0] * 2)]
    yield "Diag", [op("Diag", x[0]), op("DiagPart", square[0]), op("DiagPart", t.floats(2, 3, 2, 3))]
    x = t.floats(2, 3, 4)
    for k, align in [(0, "RIGHT_LEFT"), (1, "RIGHT_LEFT"), (-2, "LEFT_LEFT"), ((1, 2), "RIGHT_LEFT")] + [
        ((-1, 2), align) for align in ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")
    ]:
        part = op("MatrixDiagPartV3", x, k, 9.0, align=align)
        made = [op("MatrixDiagV3", part, k, *size, 7.0, align=align) for size in ((-1, -1), (3, 4), (3, -1))]
        yield f"diagonals {k} {align}", [part, *made, op("MatrixSetDiagV3", x, part * 2, k, align=align)]
    part = op("MatrixDiagPartV2", x, (-1, 1), 9.0)
    yield "diagonals V2", [part, op("MatrixDiagV2", part, (-1, 1), 3, 4, 7.0), op("MatrixSetDiagV2", x, -part, (-1, 1))]
    yield "diagonals of any size", [tf.linalg.diag_part(wide), tf.linalg.diag(wide, k=1), tf.eye(tf.shape(wide)[2])]
    yield "MatrixDeterminant", [tf.linalg.det(square), tf.linalg.det(square[:, :2, 2:])]
    yield "MatrixInverse", [tf.linalg.inv(square), tf.linalg.inv(square, adjoint=True)]
    yield "MatrixSolve", op("MatrixSolve", square, t.floats("n", 4, 3))


def ragged(t):
    lengths = t.ints("t", low=0, high=4, dtype="int64")
    rows = tf.RaggedTensor.from_row_lengths(tf.range(tf.reduce_sum(lengths)), lengths, validate=False)
    pairs = rows.with_values(tf.cast(rows.values, tf.float32)[:, None] * [1.0, -1.0])
    nested = tf.RaggedTensor.from_row_splits(pairs, [0, 2, 2, tf.size(lengths, tf.int64)], validate=False)

    def parts(x):
        return [*x.nested_row_splits, x.flat_values]

    yield "RaggedRange", parts(tf.ragged.range(lengths)) + parts(tf.ragged.range(2.0, t.floats("t"), -0.75))
    yield "RaggedGather", parts(tf.gather(rows, [3, 0, 3])) + parts(tf.gather(nested, t.ints("n", 2, low=0, high=3)))
    for name, x in ("rows", rows), ("nested", nested):
        sparse = x.to_sparse()
        yield f"RaggedTensorToSparse {name}", [sparse.indices, sparse.values, sparse.dense_shape]
    yield "RaggedTensorToTensor", [rows.to_tensor(-1), rows.to_tensor(shape=[7, 2]), nested.to_tensor([5.0, 6.0])]
    by_rows = tf.RaggedTensor.from_value_rowids(rows.values, rows.value_rowids(), rows.nrows(), validate=False)
    yield "RaggedTensorToTensor by rows", [by_rows.to_tensor(), nested.to_tensor(shape=[4, None, 5, 2])]


def refusals(t):
    x = t.floats("n", 4)
    yield "Squeeze", tf.squeeze(x)
    yield "Sum", tf.reduce_sum(x, t.given([0]))
    yield "Bitcast", tf.bitcast(x, tf.int32)
    yield "Tanh", tf.abs(tf.tanh(tf.complex(x, x)))
    yield "Svd", tf.linalg.svd(x, compute_uv=False)
