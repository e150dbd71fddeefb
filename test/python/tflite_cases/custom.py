"""Files with the custom ops of stock models."""

import struct

import numpy as np
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers

from . import assembled
from .files import record

SAME, VALID = 1, 2


def detection(folder, options, quantized=False):
    """Every row is used where the boxes are many. LiteRT leaves the others as they were, so they are zeroed here."""
    a, count, classes = assembled.Assembly(), 60, 4
    anchors = np.hstack([a.random.uniform(0.2, 0.8, (count, 2)), a.random.uniform(0.2, 0.5, (count, 2))])

    def scaled(scale, zero):
        return {"quantization": assembled.table("QuantizationParameters", scale=[scale], zeroPoint=[zero])}

    if quantized:
        shapes = {(1, count, 4): scaled(1 / 32, 128), (1, count, classes + 1): scaled(1 / 256, 0)}
        a.graph.inputs = [a.tensor(shape, "uint8", "x", **fields) for shape, fields in shapes.items()]
        stored = a.constant(anchors * 256, "uint8", **scaled(1 / 256, 0))
    else:
        a.input(1, count, 6), a.input(1, count, classes + 1)
        stored = a.constant(anchors, "float32")
    settings = {"max_detections": 12, "max_classes_per_detection": 1, "num_classes": classes, "_output_quantized": True}
    settings |= {"nms_score_threshold": 0.25, "nms_iou_threshold": 0.4}
    settings |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0} | options
    a.custom("TFLite_Detection_PostProcess", [*a.graph.inputs, stored], [[], [], [], []], flexbuffers.Dumps(settings))

    def draw(tensor, high):
        if quantized:
            return a.random.integers(0, 256 * high, tensor.shape, np.uint8)
        return a.random.uniform(-1, high, tensor.shape).astype(np.float32)

    inputs = [a.graph.tensors[index] for index in a.graph.inputs]
    feeds = [{tensor.name: draw(tensor, high) for tensor in inputs} for high in (1, 0.27, 0.2)]
    recorded = record(assembled.pack(a.model), feeds, folder)
    for outputs in recorded["expected"]:
        *rows, found = outputs.values()
        each = 1 if options.get("use_regular_nms") else settings["max_classes_per_detection"]
        for result in rows:
            result[:, int(found[0]) * each :] = 0
    return recorded


def mediapipe(folder):
    """Only XNNPACK has these kernels in LiteRT. It keeps the positions in a form of its own, so they are no output."""
    a = assembled.Assembly()
    x = a.input(1, 8, 12, 3)
    for padding, kernel, strides, size in [
        (SAME, (2, 2), (2, 2), (16, 24)),
        (SAME, (4, 3), (2, 2), (16, 24)),
        (VALID, (3, 2), (2, 1), (17, 13)),
    ]:
        operands = [x, a.weights(5, *kernel, 3), a.weights(5)]
        a.custom("Convolution2DTransposeBias", operands, [[1, *size, 5]], struct.pack("3i", padding, *strides[::-1]))
    pool = struct.pack("10i", SAME, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    pooled = a.custom("MaxPoolingWithArgmax2D", [x], [[1, 4, 6, 3]] * 2, pool)
    positions = a.graph.outputs.pop()
    a.custom("MaxUnpooling2D", [pooled, positions], [[1, 8, 12, 3]], pool)
    feeds = [{"x0": a.random.normal(size=(1, 8, 12, 3)).astype(np.float32)} for _ in range(2)]
    return record(assembled.pack(a.model), feeds, folder, resolver=OpResolverType.AUTO)
