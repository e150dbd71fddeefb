"""Quantisation in ONNX: pairs around float ops, which ONNX Runtime's optimiser fuses, and the integer ops."""

import numpy as np
from builder import require
from operands import CHANNELS, image, pick

from .onnx_images import pool, window


def level_type(g):
    return g.draw.one_of("uint8", "int8", "int16", "uint16") if g.opset >= 21 else g.draw.one_of("uint8", "int8")


def quantize(g):
    x = pick(g, g.draw.one_of(("float32",), ("float32",), ("float16",)))
    by_channel = x.rank > 1 and x.is_fixed(1) and g.draw.chance(0.3)
    shape = [x.shape[1]] if by_channel else []
    scale = np.asarray(g.draw.one_of(0.5, 0.03, 1e-3, 1e-4) * g.draw.integers(1, 4, shape), x.dtype)
    zero = g.draw.array(level_type(g), shape)
    levels = g.op("QuantizeLinear", x, scale, zero)
    return g.op("DequantizeLinear", levels, scale, zero) if g.draw.chance(0.7) else levels


def rounded(g, x, dtype):
    scale = np.float32(g.draw.uniform(0.02, 0.1))
    zero = np.array(g.draw.one_of(0, 0, 120), dtype)
    return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, zero), scale, zero)


def quantized_weights(g, shape, axis):
    by_channel = g.opset >= 13 and g.draw.chance(0.5)
    scale = np.asarray(0.002 * g.draw.integers(1, 4, [shape[axis]] if by_channel else []), "float32")
    levels = g.draw.array("int8", shape, 14)
    return g.op("DequantizeLinear", levels, scale, np.zeros(scale.shape, "int8"), axis=axis if by_channel else None)


def product(g, x):
    return g.op("MatMul", x, quantized_weights(g, [x.shape[-1], g.draw.choice(CHANNELS)], 1))


def conv(g, x):
    attributes = window(g, x)
    w = quantized_weights(g, [g.draw.one_of(1, 4, 16), x.shape[1], *attributes["kernel_shape"]], 0)
    return g.op("Conv", x, w, **attributes)


def layer(g):
    """Quantised weights, with float or with quantised activations."""
    apply = g.draw.one_of(product, product, conv, conv, pool)
    x = pick(g, ranks=range(2, 5), fixed=[-1]) if apply is product else image(g, 1, [1, 2])
    if g.draw.chance(0.4):
        return apply(g, x)
    dtype = g.draw.one_of("uint8", "int8")
    y = apply(g, rounded(g, x, dtype))
    require(not isinstance(y, list))
    return rounded(g, g.op("Relu", y) if g.draw.chance(0.4) else y, dtype)


def integer_product(g):
    x = pick(g, ("uint8",), range(2, 5), fixed=[-1])
    w = g.draw.array("uint8", [x.shape[-1], g.draw.choice(CHANNELS)], 28)
    return g.op("MatMulInteger", x, w, g.draw.array("uint8", []), g.draw.maybe(g.draw.array("uint8", [], 20)))


def integer_conv(g):
    x = g.op("QuantizeLinear", image(g, 1, [1, 2]), 0.0625, np.uint8(128))
    attributes = window(g, x)
    w = g.draw.array("uint8", [g.draw.one_of(1, 4, 8), x.shape[1], *attributes["kernel_shape"]], 28)
    return g.op("ConvInteger", x, w, np.uint8(128), g.draw.maybe(np.uint8(120)), **attributes)


def dynamic_quantization(g):
    x = pick(g, ranks=range(1, 5))
    require(all(sample.size and np.isfinite(sample).all() for sample in x.samples))
    return g.op("DequantizeLinear", *g.ops(3, "DynamicQuantizeLinear", x))


MOVES = {quantize: 3, layer: 4, integer_product: 1, integer_conv: 1, dynamic_quantization: 1}
