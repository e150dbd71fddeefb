"""ONNX ops that few models have, and that every target but ONNX builds from others."""

import numpy as np
from builder import require
from operands import image, like, new_input, pick, size


def upsample(g):
    x = image(g, 1, [2])
    scales = np.float32([1, 1, *g.draw.several(2, 1, 2, 3, 1.5)])
    mode = g.draw.one_of("nearest", "linear")
    if g.opset < 10:
        return g.op("Upsample", x, scales, mode=mode)
    return g.op("Resize", x, None, scales[2:], axes=[2, 3], mode=mode)


def unpool(g):
    x = image(g, 1, [1, 2])
    attributes = {"kernel_shape": [2] * (x.rank - 2), "strides": [2] * (x.rank - 2)}
    require(all(length % 2 == 0 and length for sample in x.samples for length in sample.shape[2:]))
    return g.op("MaxUnpool", *g.ops(2, "MaxPool", x, **attributes), **attributes)


def align_regions(g):
    x = image(g, 1, [2])
    require(all(sample.size for sample in x.samples))
    corners = np.abs(g.draw.array("float32", [3, 2], 2))
    boxes = np.concatenate([corners, corners + np.abs(g.draw.array("float32", [3, 2], 3))], 1)
    attributes = {"output_height": 2, "output_width": 3, "sampling_ratio": g.draw.randint(0, 2)}
    return g.op("RoiAlign", x, boxes, [0, 0, 0], spatial_scale=g.draw.maybe(0.5), **attributes)


def crop_or_pad(g):
    x = pick(g, ranks=range(1, 5))
    return g.op("CenterCropPad", x, [g.draw.randint(1, 7)], axes=[g.draw.axis(x.rank)])


def eye(g):
    return g.op("EyeLike", pick(g, ranks=[2]), k=g.draw.randint(-2, 2))


def attention(g):
    heads = g.draw.one_of(1, 2)
    queries = new_input(g, "float32", [size(g, 1, 2), heads * g.draw.one_of(1, 2), size(g, 2), 4])
    keys = new_input(g, "float32", [queries.shape[0], heads, size(g, 2), 4])
    require(all(sample.size for sample in queries.samples) and g.extremes == "none")
    return g.op("Attention", queries, keys, like(g, keys), is_causal=g.draw.randint(0, 1), scale=g.draw.maybe(0.3))


MOVES = {
    upsample: 1,
    unpool: 1,
    align_regions: 1,
    crop_or_pad: 1,
    eye: 0.5,
    attention: 1,
}
