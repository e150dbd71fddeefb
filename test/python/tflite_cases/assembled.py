"""TFLite files put together op by op, for the builtins and options that today's converter does not emit."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


def pack(model, identifier=b"TFL3") -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), identifier)
    return bytes(builder.Output())


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


class Assembly:
    """One graph with no signature. Tensors are their indices."""

    def __init__(self):
        self.graph = table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        self.model = table("Model", version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[table("Buffer")])
        self.random = np.random.default_rng(0)

    def tensor(self, shape, dtype="float32", name="t", **fields):
        name, code = f"{name}{len(self.graph.tensors)}", getattr(schema.TensorType, dtype.upper())
        self.graph.tensors.append(table("Tensor", shape=list(shape), type=code, name=name, **fields))
        return len(self.graph.tensors) - 1

    def input(self, *shape, dtype="float32"):
        self.graph.inputs.append(self.tensor(shape, dtype, "x"))
        return self.graph.inputs[-1]

    def stored(self, data: bytes, shape, dtype, **fields):
        self.model.buffers.append(table("Buffer", data=np.frombuffer(data, np.uint8)))
        return self.tensor(shape, dtype, buffer=len(self.model.buffers) - 1, **fields)

    def constant(self, value, dtype="int32", **fields):
        return self.stored(np.asarray(value, dtype).tobytes(), np.shape(value), dtype, **fields)

    def weights(self, *shape):
        return self.constant(self.random.uniform(-1, 1, shape), "float32")

    def variable(self, *shape):
        return self.tensor(shape, name="state", isVariable=True)

    def op(self, name, inputs, results, options=None, **fields):
        """`results` holds the shape of each output, or its shape and dtype. All become outputs of the graph."""
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        outputs = [self.tensor(*(r if isinstance(r, tuple) else (r,)), name=f"{name}_") for r in results]
        operator = table("Operator", opcodeIndex=len(self.model.operatorCodes) - 1, inputs=inputs, outputs=outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = table(f"{options}Options", **fields)
        self.graph.operators.append(operator)
        self.graph.outputs += outputs
        return outputs[0] if outputs else None

    def custom(self, name, inputs, results, options: bytes):
        first = self.op("CUSTOM", inputs, results)
        self.model.operatorCodes[-1].customCode = name
        self.graph.operators[-1].customOptions = np.frombuffer(options, np.uint8)
        return first


def lstm_weights(a, inputs, units, coupled=False, peepholes=False, projection=0):
    """Operands 1 to 17 of the LSTM ops."""

    def gates(*shape, count=4):
        return [-1 if coupled and gate == 0 else a.weights(*shape) for gate in range(count)]

    projected = [a.weights(projection, units), a.weights(projection)] if projection else [-1, -1]
    peeps = gates(units, count=3) if peepholes else [-1] * 3
    return gates(units, inputs) + gates(units, projection or units) + peeps + gates(units) + projected


def lstms(a):
    step, sequence = a.input(2, 3), a.input(2, 2, 3)
    variants = [
        ({}, {}, False),
        ({"coupled": True, "peepholes": True}, {"cellClip": 0.3}, False),
        ({"peepholes": True, "projection": 2}, {"projClip": 0.4, "fusedActivationFunction": RELU}, False),
        ({"peepholes": True}, {}, True),
    ]
    for number, (parts, options, normalised) in enumerate(variants):
        options, size = {"fusedActivationFunction": TANH} | options, parts.get("projection", 4)

        def operands(x, parts=parts, size=size, normalised=normalised):
            norms = [a.weights(4) if normalised else -1 for _ in range(4)]
            return [x, *lstm_weights(a, 3, 4, **parts), a.variable(2, size), a.variable(2, 4), *norms]

        a.op("LSTM", operands(step), [[2, size]], "LSTM", **options)
        options |= {"timeMajor": number % 2 == 1}
        a.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", operands(sequence), [[2, 2, size]], "UnidirectionalSequenceLSTM", **options
        )
    basic = [step, a.input(2, 4), a.weights(16, 7), a.weights(16), a.input(2, 4)]
    a.op("LSTM", basic, [[2, 4], [2, 4], [2, 7], [2, 16]], "LSTM", kernelType=1, fusedActivationFunction=TANH)


def bidirectional(a):
    x, aux = a.input(2, 2, 3), a.input(2, 2, 3)
    for merge, major, extra, crossed in (
        (True, True, -1, 0),
        (False, False, -1, 0),
        (False, True, aux, 1),
        (True, True, aux, 0),
    ):
        options = {"mergeOutputs": merge, "timeMajor": major, "fusedActivationFunction": TANH}
        results = [[2, 2, 8]] if merge else [[2, 2, 4]] * 2

        def extras(count, extra=extra, crossed=crossed):
            return [extra, *(a.weights(4, 3) if crossed else -1 for _ in range(count))]

        cells = [*lstm_weights(a, 3, 4), *lstm_weights(a, 3, 4), *(a.variable(2, 4) for _ in range(4))]
        a.op("BIDIRECTIONAL_SEQUENCE_LSTM", [x, *cells, *extras(8)], results, "BidirectionalSequenceLSTM", **options)
        cells = [t for _ in range(2) for t in (a.weights(4, 3), a.weights(4, 4), a.weights(4), a.variable(2, 4))]
        a.op("BIDIRECTIONAL_SEQUENCE_RNN", [x, *cells, *extras(2)], results, "BidirectionalSequenceRNN", **options)


def rnns(a):
    step, sequence = a.input(2, 3), a.input(2, 2, 3)
    for major, activation in (True, TANH), (False, RELU), (False, RELU6), (True, 0):
        cell, fused = [a.weights(4, 3), a.weights(4, 4), a.weights(4)], {"fusedActivationFunction": activation}
        a.op("RNN", [step, *cell, a.variable(2, 4)], [[2, 4]], "RNN", **fused)
        operands = [sequence, *cell, a.variable(2, 4)]
        a.op("UNIDIRECTIONAL_SEQUENCE_RNN", operands, [[2, 2, 4]], "SequenceRNN", timeMajor=major, **fused)
    operands = [step, a.weights(8, 3), a.weights(8, 5), a.weights(4), a.variable(2, 40)]
    a.op("SVDF", operands, [[2, 4]], "SVDF", rank=2, fusedActivationFunction=RELU)


def rarities(a):
    x, same = a.input(2, 5, 4, 3), [[2, 5, 4, 3]]
    for name in "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH":
        a.op(name, [x], same)
    for name in "Add", "Sub", "Mul", "Div":
        a.op(name.upper(), [x, a.weights(3)], same, name, fusedActivationFunction=RELU_N1_TO_1)
    a.op("PRELU", [x, a.weights(1, 1, 3)], same)
    a.op("SOFTMAX", [x], same, "Softmax", beta=0.5)
    a.op("L2_NORMALIZATION", [x], same, "L2Norm")
    a.op("RANK", [x], [([], "int32")])
    a.op("FAKE_QUANT", [x], same, "FakeQuant", min=-0.7, max=1.0, numBits=5)
    a.op("SQUEEZE", [a.input(1, 3, 1)], [[3]], "Squeeze")
    a.op("RESHAPE", [x], [[10, 12]], "Reshape", newShape=[-1, 12])
    for approximate in False, True:
        a.op("GELU", [x], same, "Gelu", approximate=approximate)
    window = {"strideW": 2, "strideH": 1, "filterWidth": 3, "filterHeight": 2, "fusedActivationFunction": RELU6}
    a.op("L2_POOL_2D", [x], [[2, 5, 2, 3]], "Pool2D", **window)
    a.op("FULLY_CONNECTED", [x, a.weights(2, 12), -1], [[10, 2]], "FullyConnected")
    bounds = [a.constant(v) for v in ([0, 1, 1, 0], [2, 3, 2, 1], [1, 1, 1, 1])]
    a.op("STRIDED_SLICE", [x, *bounds], [[2, 3, 2, 1]], "StridedSlice", offset=True)
    a.op("DYNAMIC_UPDATE_SLICE", [x, a.input(2, 2, 3, 3), a.constant([0, 1, 3, -1])], same)
    ids = a.input(4, dtype="int32")
    a.op("EMBEDDING_LOOKUP", [ids, a.weights(3, 2)], [[4, 2]])
    a.op("HASHTABLE_LOOKUP", [ids, a.constant([0, 2, 7]), a.weights(3, 2)], [[4, 2], ([4], "uint8")])
    a.op("BUCKETIZE", [x], [([2, 5, 4, 3], "int32")], "Bucketize", boundaries=[-0.5, 0.0, 0.7])
    a.op("BITCAST", [ids], [([4], "uint32")])
    a.op("SEGMENT_SUM", [a.input(4, 2), a.constant([0, 0, 1, 2])], [[3, 2]])
    for kind in "SUM", "PROD", "MAX", "MIN":
        a.op(f"UNSORTED_SEGMENT_{kind}", [a.input(4, 2), a.constant([2, -1, 0, 2]), a.constant([4])], [[4, 2]])
    operands = [a.constant([[0, 1], [2, 0]]), a.constant([3, 2]), a.input(2), a.constant(0.5, "float32")]
    a.op("SPARSE_TO_DENSE", operands, [[3, 2]], "SparseToDense")
    a.op(
        "CONV_3D_TRANSPOSE",
        [a.constant([1, 4, 3, 2, 2]), a.weights(2, 2, 1, 2, 3), a.input(1, 2, 3, 2, 3), a.weights(2)],
        [[1, 4, 3, 2, 2]],
        "Conv3D",
        strideD=2,
        strideH=1,
        strideW=1,
    )
    a.op("BROADCAST_TO", [a.input(4, 1), a.constant([2, 5, 4, 3])], same)
    a.model.operatorCodes[-1].version = 2
    a.op("ADD_N", [x, x, x], same)
    composite(a, x, same)


def composite(a, x, shapes):
    inner = Assembly()
    inner.model = a.model
    inner.op("NEG", [inner.input(*shapes[0])], shapes)
    a.model.subgraphs.append(inner.graph)
    a.op("STABLEHLO_COMPOSITE", [x], shapes)
    operator = a.graph.operators[-1]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    fields = {"name": "negate", "decompositionSubgraphIndex": 1, "compositeAttributes": [0, 0, 1]}
    operator.builtinOptions2 = table("StableHLOCompositeOptions", **fields)


def nibbles(a):
    scaling = table("QuantizationParameters", scale=[0.5, 0.25, 2.0], zeroPoint=[0, 0, 0])
    rows = a.stored(a.random.bytes(6), [3, 4], "int4", quantization=scaling)
    a.op("EMBEDDING_LOOKUP", [a.input(5, dtype="int32"), rows], [[5, 4]])
