"""The checks of TensorRT 10.1's ONNX parser (onnx/onnx-tensorrt), as read in its source. This is not TensorRT."""

import onnx
from onnx import TensorProto as T
from onnx_loops import attribute

NEWEST_OPSET = 20
MOST_AXES = 8
MOST_TOP_K = 3840

FLOATS = {T.FLOAT, T.FLOAT16, T.BFLOAT16}
NUMBERS = FLOATS | {T.INT32, T.INT64}
HELD = NUMBERS | {T.BOOL}


def taking(types, names):
    return dict.fromkeys(names.split(), types)


# The types of each op's first operand.
OPS = {
    **taking(FLOATS, "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Round Sin Sinh Sqrt Tan Pow"),
    **taking(FLOATS, "Clip Elu Gelu HardSigmoid HardSwish LeakyRelu PRelu Relu Sigmoid Softplus Tanh IsInf IsNaN"),
    **taking(FLOATS, "AveragePool GlobalAveragePool MaxPool Conv ConvTranspose Gemm MatMul Resize LSTM GRU RNN"),
    **taking(FLOATS, "InstanceNormalization LayerNormalization LRN Softmax LogSoftmax QuantizeLinear"),
    **taking(FLOATS, "RandomNormalLike RandomUniformLike"),
    **taking(NUMBERS, "Abs Add Div Less LessOrEqual Max Min Mod Mul Neg Sign Sub ArgMax ArgMin CumSum TopK Range"),
    **taking(NUMBERS, "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Pad DepthToSpace SpaceToDepth"),
    **taking(HELD, "Concat ConstantOfShape Equal Expand Gather GatherElements GatherND NonZero Reshape Shape Slice"),
    **taking(HELD, "ReverseSequence ScatterElements ScatterND Split Squeeze Tile Transpose Unsqueeze If Loop"),
    **taking({T.BOOL}, "And Not Or Where Xor"),
    **taking(HELD | {T.UINT8}, "Cast Identity"),
    **taking({T.INT8}, "DequantizeLinear"),
}


def breaches(path) -> list[str]:
    model = onnx.load(path)
    opset = next(entry.version for entry in model.opset_import if entry.domain == "")
    ends = {value.name for value in (*model.graph.input, *model.graph.output)}
    found = set(graph_breaches(model.graph, {value.name for value in model.graph.input}, {}, {}, ends))
    return sorted(found | ({f"opset {opset}"} if opset > NEWEST_OPSET else set()))


def graph_breaches(graph, known, types, constants, ends):
    constants = constants | {tensor.name: tensor for tensor in graph.initializer}
    known = known | set(constants)
    declared = (*graph.input, *graph.value_info, *graph.output)
    types = types | {value.name: value.type.tensor_type.elem_type for value in declared}
    types |= {name: tensor.data_type for name, tensor in constants.items()}
    for value in declared:
        if len(value.type.tensor_type.shape.dim) > MOST_AXES:
            yield f"more than {MOST_AXES} axes"
        if types[value.name] not in HELD | {T.INT8} | ({T.UINT8} if value.name in ends else set()):
            yield f"a value of {T.DataType.Name(types[value.name])}"
    if sum(name == "" for node in graph.node for name in node.output) > 1:
        yield "two outputs without a name"
    for node in graph.node:
        if any(name and name not in known for name in node.input):
            yield "a body reads the count or condition that its Loop leaves out"
        yield from node_breaches(node, types, constants)
        for body in (item.g for item in node.attribute if item.HasField("g")):
            given = {value.name for i, value in enumerate(body.input) if i > 1 or node.input[i]}
            yield from graph_breaches(body, known | given, types, constants, ends)
        known |= set(node.output)


def node_breaches(node, types, constants):
    op = node.op_type

    def constant(index):
        return onnx.numpy_helper.to_array(constants[node.input[index]]) if node.input[index] in constants else None

    if op not in OPS:
        yield op
    elif node.input[0] and types[node.input[0]] not in OPS[op]:
        yield f"{op} of {T.DataType.Name(types[node.input[0]])}"
    if op == "Loop" and not node.input[0] and len(attribute(node, "body").output) >= len(node.input):
        yield "scan outputs without a trip count"
    if op == "LSTM" and attribute(node, "input_forget"):
        yield "coupled gates"
    if op.endswith("Pool") and attribute(node, "dilations"):
        yield "a dilated pool"
    if op == "ScatterND" and attribute(node, "reduction"):
        yield "ScatterND with a reduction"
    if op == "Resize" and attribute(node, "coordinate_transformation_mode") == b"half_pixel_symmetric":
        yield "half_pixel_symmetric"
    if op == "TopK" and constant(1) is not None and constant(1).item() >= MOST_TOP_K:
        yield f"TopK of {MOST_TOP_K} or more"
    if op.endswith("uantizeLinear") and (constant(2) is None or constant(2).any()):
        yield "a zero point that is not 0"
