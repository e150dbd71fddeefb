"""ONNX's convolutions, pools, resizes and pads, on images of one to three axes with their channels first."""

import math

import numpy as np
from builder import require
from operands import CHANNELS, image, shape_in, size, weights
from program import SAMPLES


def window(g, x, dilates=True):
    """The attributes of a window that fits the image."""
    count = x.rank - 2
    square = g.draw.chance(0.4)

    def for_each_axis(*choices):
        return [g.draw.choice(choices)] * count if square else g.draw.several(count, *choices)

    kernel = for_each_axis(1, 2, 3, 3, 3, 4, 5)
    dilations = for_each_axis(1, 2, 2, 3) if dilates and g.draw.chance(0.3) else [1] * count
    kernel = [max(1, min(k, (x.least(2 + axis) - 1) // dilations[axis] + 1)) for axis, k in enumerate(kernel)]
    attributes = {"kernel_shape": kernel, "strides": for_each_axis(1, 1, 1, 2, 2, 3)}
    if max(dilations) > 1:
        attributes["dilations"] = dilations
    padding = g.draw.weighted({"none": 2, "centred": 3, "odd": 3, "automatic": 2})
    if padding == "centred":
        attributes["pads"] = [k // 2 for k in kernel] * 2
    elif padding == "odd":
        attributes["pads"] = [g.draw.randrange(k) for k in kernel * 2]
    elif padding == "automatic" and "dilations" not in attributes:
        attributes["auto_pad"] = g.draw.one_of("SAME_UPPER", "SAME_LOWER", "VALID")
    return attributes


def grouping(g, channels):
    """The number of groups, and of filters in each."""
    groups = g.draw.one_of(1, 1, 1, channels, g.draw.choice([n for n in range(1, channels + 1) if channels % n == 0]))
    return groups, g.draw.choice(CHANNELS) if groups == 1 else g.draw.one_of(1, 1, 2, 4)


def conv(g, x=None):
    x = x or image(g, 1)
    attributes = window(g, x)
    if g.draw.chance(0.1):
        # Padding may be wider than the window.
        attributes = attributes | {"auto_pad": None, "pads": g.draw.several(2 * (x.rank - 2), 0, 1, 2, 3)}
    groups, filters = grouping(g, x.shape[1])
    shape = [x.shape[1] // groups, *attributes["kernel_shape"]]
    w = weights(g, groups * filters, *shape, fan_in=math.prod(shape))
    return g.op("Conv", x, w, g.draw.maybe(weights(g, groups * filters), 0.7), group=groups, **attributes)


def conv_transpose(g):
    x = image(g, 1)
    attributes = window(g, x)
    groups, filters = grouping(g, x.shape[1])
    if g.draw.chance(0.3):
        attributes["output_padding"] = [g.draw.randrange(stride) for stride in attributes["strides"]]
    elif "pads" not in attributes and "auto_pad" not in attributes and g.draw.chance(0.3):
        extent = x.shape[2:]
        require(all(isinstance(length, int) for length in extent))
        attributes["output_shape"] = [
            length * stride for length, stride in zip(extent, attributes["strides"], strict=True)
        ]
    w = weights(g, x.shape[1], min(filters, 16), *attributes["kernel_shape"], fan_in=x.shape[1])
    bias = g.draw.maybe(weights(g, groups * w.shape[1]))
    return g.op("ConvTranspose", x, w, bias, group=groups, **attributes)


def pool(g, x=None):
    x = x or image(g, 1)
    op = g.draw.weighted({"MaxPool": 5, "AveragePool": 5, "LpPool": 1})
    attributes = window(g, x, dilates=op == "MaxPool" or g.opset >= 19)
    if "auto_pad" not in attributes:
        attributes["ceil_mode"] = g.draw.maybe(1, 0.35)
    if op == "AveragePool":
        attributes["count_include_pad"] = g.draw.maybe(1)
    if op == "LpPool":
        attributes["p"] = g.draw.one_of(1, 2, 3)
    if op == "MaxPool" and g.draw.chance(0.08):
        return g.ops(2, op, x, **attributes)
    return g.op(op, x, **attributes)


def global_pool(g):
    return g.op(g.draw.one_of("GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), image(g, 1))


def pad(g):
    x = image(g, 1)
    mode = g.draw.one_of("constant", "constant", "constant", "reflect", "edge", "wrap")
    limits = [0, 0, *(min(3, x.least(axis) - 1) if mode == "reflect" else 3 for axis in range(2, x.rank))]
    pads = [g.draw.randint(0, max(limit, 0)) for limit in limits * 2]
    value = g.draw.one_of(None, None, 0, 1.5, -np.inf) if mode == "constant" else None
    return g.op("Pad", x, pads, value, mode=mode)


def pad_then_window(g):
    return g.draw.one_of(conv, pool)(g, pad(g))


def resize(g):
    x = image(g, 1)
    mode = g.draw.weighted({"nearest": 4, "linear": 5, "cubic": 1})
    conventions = ("half_pixel", "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    attributes = {"mode": mode, "coordinate_transformation_mode": g.draw.choice(conventions)}
    if mode == "nearest":
        attributes["nearest_mode"] = g.draw.one_of(None, "floor", "floor", "ceil", "round_prefer_ceil")
    elif mode == "cubic":
        attributes |= {"cubic_coeff_a": g.draw.maybe(-0.5), "exclude_outside": g.draw.maybe(1)}
    elif g.opset >= 18:
        attributes["antialias"] = g.draw.maybe(1, 0.15)
    nothing = np.float32([]) if g.opset < 13 else None
    if g.draw.chance(0.55):
        scales = g.draw.one_of([2] * (x.rank - 2), g.draw.several(x.rank - 2, 0.5, 0.75, 1, 1.5, 2, 2.5, 3))
        return g.op("Resize", x, nothing, np.float32([1, 1, *scales]), **attributes)
    else:
        extent = [g.draw.randint(1, 12) for _ in range(x.rank - 2)]
        sizes = g.op("Concat", g.op("Slice", g.op("Shape", x), [0], [2]), extent, axis=0)
        return g.op("Resize", x, nothing, nothing, sizes, **attributes)


def batch_norm(g):
    x = image(g, 1)
    scale, shift, mean = (weights(g, x.shape[1]) for _ in range(3))
    variance = np.abs(g.draw.array("float32", [x.shape[1]]))
    return g.op("BatchNormalization", x, scale, shift, mean, variance, epsilon=g.draw.maybe(1e-3))


def instance_norm(g):
    x = image(g, 1)
    return g.op("InstanceNormalization", x, weights(g, x.shape[1]), weights(g, x.shape[1]), epsilon=g.draw.maybe(1e-2))


def lrn(g):
    attributes = {"size": g.draw.one_of(1, 3, 5), "alpha": 0.1, "beta": g.draw.one_of(0.75, 0.5, 1.0), "bias": 2.0}
    return g.op("LRN", image(g, 1, [2]), **attributes)


def prelu(g):
    x = image(g, 1)
    return g.op("PRelu", x, weights(g, *g.draw.one_of([1], [x.shape[1]] + [1] * (x.rank - 2))))


def shuffle_pixels(g):
    x = image(g, 1, [2])
    if x.shape[1] % 4 == 0:
        return g.op("DepthToSpace", x, blocksize=2, mode=g.draw.one_of(None, "CRD"))
    return g.op("SpaceToDepth", g.op("Tile", x, [1, 1, 2, 2]), blocksize=2)


def residual(g):
    x = image(g, 1)
    channels = x.shape[1]
    require(channels <= 32)
    w = weights(g, channels, channels, *[1] * (x.rank - 2), fan_in=channels)
    source = g.op("GlobalAveragePool", x) if g.draw.chance(0.4) else x
    branch = g.op(g.draw.one_of("Relu", "Sigmoid", "Identity"), g.op("Conv", source, w))
    return g.op(g.draw.one_of("Add", "Mul"), x, branch)


def grid_sample(g):
    x = image(g, 1, [2])
    shape = [x.shape[0], size(g), size(g), 2]
    grid = g.input_from([g.draw.array("float32", shape_in(sample, shape), 0.7) for sample in range(SAMPLES)])
    mode = g.draw.one_of("nearest", "linear" if g.opset >= 20 else "bilinear")
    padding = g.draw.one_of("zeros", "border", "reflection")
    return g.op("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=g.draw.randint(0, 1))


MOVES = {
    conv: 12,
    conv_transpose: 6,
    pool: 9,
    global_pool: 1.5,
    pad: 2,
    pad_then_window: 3,
    resize: 6,
    batch_norm: 2,
    instance_norm: 1,
    lrn: 0.5,
    prelu: 1,
    shuffle_pixels: 1,
    residual: 2,
    grid_sample: 0.5,
}
