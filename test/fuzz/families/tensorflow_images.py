"""TensorFlow's convolutions, pools, resizes and pads, on images of one to three axes with their channels last."""

import math

import numpy as np
from builder import require
from operands import CHANNELS, image, size_of, vector, weights

PADDINGS = ("SAME", "VALID")


def kernel_for(g, x, dilations=None):
    dilations = dilations or [1] * (x.rank - 2)
    sizes = g.draw.several(x.rank - 2, 1, 2, 3, 3, 4, 5)
    return [max(1, min(k, (x.least(1 + axis) - 1) // dilations[axis] + 1)) for axis, k in enumerate(sizes)]


def strides_for(g, x):
    return g.draw.one_of([1] * (x.rank - 2), [2] * (x.rank - 2), g.draw.several(x.rank - 2, 1, 2, 3))


def strides_or_dilations(g, x):
    ones = [1] * (x.rank - 2)
    return (ones, g.draw.several(x.rank - 2, 1, 2, 3)) if g.draw.chance(0.3) else (strides_for(g, x), ones)


def with_bias(g, y):
    return g.op("nn.bias_add", y, weights(g, y.shape[-1])) if g.draw.chance(0.6) else y


def conv(g, x=None):
    x = x or image(g, -1)
    strides, dilations = strides_or_dilations(g, x)
    groups = 2 if x.rank == 4 and x.shape[-1] % 2 == 0 and g.draw.chance(0.2) else 1
    shape = [*kernel_for(g, x, dilations), x.shape[-1] // groups]
    w = weights(g, *shape, groups * g.draw.choice(CHANNELS), fan_in=math.prod(shape))
    if x.rank == 4 and g.draw.chance(0.3):
        padding = [[0, 0], g.draw.several(2, 0, 1, 2), g.draw.several(2, 0, 1, 2), [0, 0]]
        return with_bias(g, g.op("nn.conv2d", x, w, strides=strides, padding=padding, dilations=dilations))
    attributes = {"strides": strides, "padding": g.draw.choice(PADDINGS), "dilations": dilations}
    return with_bias(g, g.op("nn.convolution", x, w, **attributes))


def depthwise(g):
    x = image(g, -1, [2])
    stride = g.draw.one_of(1, 1, 2, 3)
    dilations = g.draw.several(2, 1, 2, 3) if stride == 1 and g.draw.chance(0.4) else None
    w = weights(g, *kernel_for(g, x, dilations), x.shape[-1], g.draw.one_of(1, 1, 2, 3), fan_in=9)
    attributes = {"strides": [1, stride, stride, 1], "padding": g.draw.choice(PADDINGS), "dilations": dilations}
    return with_bias(g, g.op("nn.depthwise_conv2d", x, w, **attributes))


def conv_transpose(g):
    x = image(g, -1)
    kernel = g.draw.several(x.rank - 2, 1, 2, 3, 4)
    strides = strides_for(g, x)
    padding = g.draw.choice(PADDINGS)
    filters = g.draw.one_of(1, 3, 4, 8, 16)

    def length(axis, stride, extra):
        if x.is_fixed(axis):
            return x.shape[axis] * stride + extra
        return g.op("Add", g.op("Mul", size_of(g, x, axis), stride), extra)

    extent = [
        length(1 + axis, stride, (k - 1 if padding == "VALID" else 0) - g.draw.randrange(stride))
        for axis, (k, stride) in enumerate(zip(kernel, strides, strict=True))
    ]
    w = weights(g, *kernel, filters, x.shape[-1], fan_in=x.shape[-1])
    shape = vector(g, length(0, 1, 0), *extent, filters)
    return with_bias(g, g.op("nn.conv_transpose", x, w, shape, strides=strides, padding=padding))


def pool(g, x=None):
    x = x or image(g, -1)
    attributes = {"ksize": kernel_for(g, x), "strides": strides_for(g, x), "padding": g.draw.choice(PADDINGS)}
    return g.op(g.draw.one_of("nn.max_pool", "nn.avg_pool"), x, **attributes)


def dilated_pool(g):
    x = image(g, -1, [1, 2])
    dilations = g.draw.several(x.rank - 2, 1, 2, 3)
    attributes = {"window_shape": kernel_for(g, x, dilations), "pooling_type": g.draw.one_of("MAX", "AVG")}
    return g.op("nn.pool", x, dilations=dilations, padding="VALID", **attributes)


def pad(g):
    x = image(g, -1)
    mode = g.draw.one_of("CONSTANT", "CONSTANT", "REFLECT", "SYMMETRIC")
    paddings = [[0, 0], *(g.draw.several(2, 0, 1, 1, 2) for _ in range(x.rank - 2)), [0, 0]]
    value = g.draw.one_of(None, None, 1.5, -np.inf) if mode == "CONSTANT" else None
    return g.op("pad", x, paddings=paddings, mode=mode, constant_values=value)


def pad_then_window(g):
    return g.draw.one_of(conv, pool)(g, pad(g))


def resize(g):
    x = image(g, -1, [2])
    extent = np.int32([g.draw.randint(1, 14) for _ in range(2)])
    if g.draw.chance(0.4):
        extent = g.op(
            "Cast", g.op("Mul", vector(g, size_of(g, x, 1), size_of(g, x, 2)), g.draw.one_of(2, 3)), to="int32"
        )
    if g.draw.chance(0.5):
        method = g.draw.one_of("bilinear", "bilinear", "nearest", "nearest", "bicubic", "area", "lanczos3")
        return g.op("image.resize", x, extent, method=method, antialias=g.draw.chance(0.15))
    method = g.draw.one_of("ResizeBilinear", "ResizeNearestNeighbor")
    return g.op("resize_v1", x, extent, method=method, align_corners=g.draw.chance(0.5))


def batch_norm(g):
    x = image(g, -1, [2])
    scale, shift, mean = (weights(g, x.shape[-1]) for _ in range(3))
    variance = np.abs(g.draw.array("float32", [x.shape[-1]]))
    return g.op("fused_batch_norm", x, scale, shift, mean, variance, epsilon=g.draw.one_of(1e-3, 1e-5))


def lrn(g):
    attributes = {"depth_radius": g.draw.randint(0, 5), "alpha": 0.1, "beta": g.draw.one_of(0.5, 0.75, 1.0)}
    return g.op("nn.local_response_normalization", image(g, -1, [2]), **attributes)


def shuffle_pixels(g):
    x = image(g, -1, [2])
    if x.shape[-1] % 4 == 0:
        return g.op("nn.depth_to_space", x, block_size=2)
    return g.op("nn.space_to_depth", g.op("Tile", x, [1, 2, 2, 1]), block_size=2)


def patches(g):
    x = image(g, -1, [2])
    require(x.shape[-1] <= 8)
    strides, rates = strides_or_dilations(g, x)
    attributes = {"sizes": kernel_for(g, x, rates), "strides": strides, "rates": rates}
    attributes = {key: [1, *values, 1] for key, values in attributes.items()}
    return g.op("image.extract_patches", x, padding=g.draw.choice(PADDINGS), **attributes)


def morphology(g):
    x = image(g, -1, [2])
    attributes = {"strides": [1, *strides_for(g, x), 1], "dilations": [1, 1, 1, 1], "data_format": "NHWC"}
    w = weights(g, *kernel_for(g, x), x.shape[-1])
    return g.op("nn.dilation2d", x, w, padding=g.draw.choice(PADDINGS), **attributes)


def crop_and_resize(g):
    x = image(g, -1, [2])
    require(all(sample.size for sample in x.samples))
    boxes = g.draw.array("float32", [3, 4], 0.4) + np.float32([0.2, 0.2, 0.8, 0.8])
    attributes = {"crop_size": g.draw.several(2, 1, 2, 4), "extrapolation_value": g.draw.one_of(0.0, 2.0)}
    return g.op("image.crop_and_resize", x, boxes, np.int32([0, 0, 0]), **attributes)


MOVES = {
    conv: 10,
    depthwise: 4,
    conv_transpose: 5,
    pool: 6,
    dilated_pool: 1,
    pad: 2,
    pad_then_window: 4,
    resize: 5,
    batch_norm: 2,
    lrn: 0.5,
    shuffle_pixels: 1,
    patches: 1,
    morphology: 0.5,
    crop_and_resize: 0.5,
}
