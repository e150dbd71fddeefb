"""Describes the loops and the recurrent nodes of an ONNX file."""

from collections import Counter

import onnx


def attribute(node, name, default=None):
    return next((onnx.helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


def graphs(graph):
    yield graph
    for node in graph.node:
        for item in node.attribute:
            if item.HasField("g"):
                yield from graphs(item.g)


def nodes(graph):
    return [node for inner in graphs(graph) for node in inner.node]


def recurrence(path):
    """Counts loops, and fused cells by their directions."""
    counts = Counter()
    for node in nodes(onnx.load(path).graph):
        if node.op_type in ("Loop", "Scan"):
            counts["loop"] += 1
        elif node.op_type in ("LSTM", "GRU", "RNN"):
            counts[node.op_type] += 2 if attribute(node, "direction") == b"bidirectional" else 1
    return counts


def shape(value):
    """None stands for a size with neither a value nor a name, which may be any."""
    return [dim.dim_param or dim.dim_value or None for dim in value.type.tensor_type.shape.dim]


def describe(path):
    """For each loop, the properties that TensorRT's parser asks for."""
    graph = onnx.load(path).graph
    constants = {tensor.name for inner in graphs(graph) for tensor in inner.initializer}
    loops = []
    for node in (node for node in nodes(graph) if node.op_type in ("Loop", "Scan")):
        body = attribute(node, "body")
        if node.op_type == "Loop":
            before, results = body.input[2:], body.output[1:]
            counted = node.input[0] != "" and node.input[1] == ""
        else:
            before, results, counted = body.input[: -attribute(node, "num_scan_inputs")], body.output, True
        weights = [name for inner in nodes(body) if inner.op_type == "Conv" for name in inner.input[1:]]
        loops.append(
            {
                "counted": counted,
                "constantWeights": constants.issuperset(weights),
                "fixedShapes": all(
                    shape(a) == shape(b) and None not in shape(a) for a, b in zip(before, results, strict=False)
                ),
                "carried": len(before),
                "scanOutputs": len(results) - len(before),
                "ops": Counter(inner.op_type for inner in nodes(body)),
            }
        )
    return loops
