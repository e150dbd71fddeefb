"""Writes TFLite files, and records what LiteRT computes from them."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onert import infer
from tf_op_cases import graphs

from . import assembled, networks

OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}

# The cases of TensorFlow's ops that its converter turns into builtins which LiteRT runs.
CONVERTIBLE = {
    "unary": "^(Abs|Cos|Elu|Exp|Neg|Sigmoid|Sin|Square|Tanh|Log|R?[Ss]qrt|Ceil|Floor|Round|Sign|Relu6?|ZerosLike"
    "|LeakyRelu|LogicalNot|Cast)$",
    "binary": "^(AddV2|Sub|Mul|RealDiv|M..imum|SquaredDifference|(Not)?Equal|(Less|Greater)(Equal)?|AddN|Select.*|Pow"
    "|FloorDiv by tenths"
    "|Floor(Div|Mod) of negative(s| floats)|BitwiseXor.*|RightShift unsigned|Logical.*|Atan2 at zero)$",
    "reductions": "^(Sum|Mean|Prod|Max|Min|All|Any|ArgM..|Cumsum|Softmax|sort)$",
    "shapes": "^(Reshape|ExpandDims|Squeeze|Concat|Pack|Unpack|Split|Tile|Broadcast|Fill|Range|Pad|MirrorPad"
    "|ReverseSeq|DepthToSpace|.*ND)",
    "slices": r"^StridedSlice (\d|1[0-2578]|2\d|30|masks.*)$|^Slice",
    "indexing": "^(Gather|OneHot|ScatterNd|Where)",
    "matrices": "^(MatMul|BatchMatMul(V2| )|tensordot)",
    "convolutions": "^(Conv2D|Conv3D|dilated|grouped|computed|conv1d|doubling)",
    "dilated": "",
    "pools": "^pools",
    "normalisation": "^(FusedBatchNormV3|LRN)",
    "resizing": "^Resize(Bi[l]|Nearest)",
    "detection": "^V. True",
    "randomness": "^(RandomUniform|RandomStandardNormal|Multinomial)$",
    "spectra": "^RFFT 8",
}


def record(content, feeds, folder, signature=None, resolver=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    """The feeds are consecutive calls on one interpreter. Without a signature, tensors go by their own names."""
    path = Path(folder, "source.tflite")
    path.write_bytes(content)
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)

    def by_position(**feed):
        for port in interpreter.get_input_details():
            if tuple(port["shape"]) != feed[port["name"]].shape:
                interpreter.resize_tensor_input(port["index"], feed[port["name"]].shape)
        interpreter.allocate_tensors()
        for port in interpreter.get_input_details():
            interpreter.set_tensor(port["index"], feed[port["name"]])
        interpreter.invoke()
        return {port["name"]: read(port) for port in interpreter.get_output_details()}

    def read(port):
        return interpreter.get_tensor(port["index"]) if port["shape"].all() else np.zeros(port["shape"], port["dtype"])

    call = interpreter.get_signature_runner(signature) if interpreter.get_signature_list() else by_position
    expected = [{name: np.asarray(x) for name, x in call(**feed).items()} for feed in feeds]
    ops = {OP_NAMES[code.BuiltinCode()] for code in operator_codes(content)}
    return {"path": path, "feeds": feeds, "expected": expected, "ops": sorted(ops)}


def operator_codes(content):
    model = schema.Model.GetRootAs(content)
    return [model.OperatorCodes(i) for i in range(model.OperatorCodesLength())]


def converted(family, folder):
    _, needed, inputs, outputs, _ = graphs.build(family, CONVERTIBLE[family])
    feeds = graphs.feeds_for(inputs, needed)
    placeholders = [tensor for tensor, _ in inputs.made.values() if tensor.op.name in feeds[0]]
    converter = tf.compat.v1.lite.TFLiteConverter(needed, placeholders, list(outputs.values()))
    return record(converter.convert(), feeds, folder)


def assemble(name, folder):
    assembly = assembled.Assembly()
    getattr(assembled, name)(assembly)

    def draw(tensor):
        if tensor.type == schema.TensorType.INT32:
            return assembly.random.integers(0, 3, tensor.shape, np.int32)
        return assembly.random.uniform(-2, 2, tensor.shape).astype(np.float32)

    inputs = [assembly.graph.tensors[index] for index in assembly.graph.inputs]
    feeds = [{tensor.name: draw(tensor) for tensor in inputs} for _ in range(3)]
    return record(assembled.pack(assembly.model), feeds, folder)


def network(name, folder, signature=None):
    return record(*getattr(networks, name)(), folder, signature)


def saved(name, folder):
    path = Path(folder, "source.tflite")
    path.write_bytes(getattr(networks, name)())
    return path


def circle(name, folder):
    """An op that only Circle has. Its options start with an epsilon, and so are written as LEAKY_RELU's alpha."""
    a = assembled.Assembly()
    code, union, count = {"INSTANCE_NORM": (-2, 254, 2), "RMS_NORM": (-6, 250, 1)}[name]
    image, vectors = a.random.uniform(-2, 2, (1, 3, 4, 2)).astype(np.float32), np.float32([[0.5, -2], [3, 1]])
    operands = [a.input(*image.shape), *(a.constant(vector, "float32") for vector in vectors[:count])]
    output = a.op("LEAKY_RELU", operands, [list(image.shape)], "LeakyRelu", alpha=0.25)
    a.model.operatorCodes[0] = assembled.table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)
    a.graph.operators[0].builtinOptionsType, a.graph.tensors[output].name, a.model.version = union, "y", 0
    path = Path(folder, "source.circle")
    path.write_bytes(assembled.pack(a.model, b"CIR0"))
    if name == "RMS_NORM":
        y = np.array(infer.session(str(path)).infer([image])[0])
    else:  # onert has no CPU kernel for it.
        y = tf.nn.batch_normalization(image, *tf.nn.moments(image, [1, 2], keepdims=True), vectors[1], vectors[0], 0.25)
    return {"path": path, "feeds": [{"x0": image}], "expected": [{"y": y}], "ops": [name]}


def distant(folder):
    """A file of 3 GB, nearly all of it a hole, with its weights at the end."""
    a = assembled.Assembly()
    a.op("FULLY_CONNECTED", [a.input(1, 3), a.weights(2, 3), -1], [[1, 2]], "FullyConnected")
    sample = record(assembled.pack(a.model), [{"x0": np.float32([[1, -2, 3]])}], folder)
    weights, offset = a.model.buffers[1].data.tobytes(), 3 * 2**30
    a.model.buffers[1] = assembled.table("Buffer", offset=offset, size=len(weights))
    with sample["path"].open("wb") as file:
        file.write(assembled.pack(a.model))
        file.seek(offset)
        file.write(weights)
    return sample


def with_flex_ops(name, folder):
    """Only TensorFlow's own interpreter runs these."""
    content, feeds = getattr(networks, name)()
    path = Path(folder, "source.tflite")
    path.write_bytes(content)
    call = tf.lite.Interpreter(model_content=content).get_signature_runner()
    ops = sorted(code.CustomCode().decode() for code in operator_codes(content) if code.CustomCode())
    return {"path": path, "feeds": feeds, "expected": [call(**feed) for feed in feeds], "ops": ops}
