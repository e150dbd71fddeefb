"""Runs a model file in the runtime that its users would run it in, and says what the file holds."""

from collections import Counter
from pathlib import Path

import numpy as np


class Onnx:
    def __init__(self, path, settings=None):
        import onnx
        import onnxruntime

        def nodes(graph):
            for node in graph.node:
                yield node
                yield from (inner for a in node.attribute if a.HasField("g") for inner in nodes(a.g))

        every = list(nodes(onnx.load(path, load_external_data=False).graph))
        self.ops = Counter(node.op_type for node in every)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        for key, value in (settings or {}).items():
            options.add_session_config_entry(key, value)
        if any(node.domain == "ai.onnx.contrib" for node in every):
            import onnxruntime_extensions

            options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
        self.session = onnxruntime.InferenceSession(path, options)
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.outputs = [value.name for value in self.session.get_outputs()]

    def run(self, feed):
        return dict(zip(self.outputs, self.session.run(None, feed), strict=True))


class SavedModel:
    def __init__(self, path):
        import tensorflow as tf
        from tensorflow.python.saved_model.loader_impl import parse_saved_model

        graph = parse_saved_model(path).meta_graphs[0].graph_def
        self.ops = Counter(n.op for n in [*graph.node, *(n for f in graph.library.function for n in f.node_def)])
        self.constant, self.loaded = tf.constant, tf.saved_model.load(path)
        self.function = self.loaded.signatures["serving_default"]
        self.inputs = sorted(self.function.structured_input_signature[1])
        self.outputs = sorted(self.function.structured_outputs)

    def run(self, feed):
        results = self.function(**{name: self.constant(x) for name, x in feed.items()})
        return {name: np.asarray(x.numpy()) for name, x in results.items()}


def describe_flatbuffer(self, schema, path):
    model = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes())
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    codes = [names[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in model.operatorCodes or []]
    self.ops = Counter(codes[op.opcodeIndex] for graph in model.subgraphs for op in graph.operators or [])
    main = model.subgraphs[0]
    sides = [[] if indices is None else indices for indices in (main.inputs, main.outputs)]
    self.inputs, self.outputs = ([main.tensors[i].name.decode() for i in indices] for indices in sides)


class Tflite:
    def __init__(self, path, delegates=True):
        from ai_edge_litert import schema_py_generated
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        describe_flatbuffer(self, schema_py_generated, path)
        resolver = OpResolverType.AUTO if delegates else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(model_path=path, num_threads=1, experimental_op_resolver_type=resolver)
        self.runner = self.interpreter.get_signature_runner()

    def run(self, feed):
        return self.runner(**{name: x.astype(bytes) if x.dtype == object else x for name, x in feed.items()})


class Circle:
    def __init__(self, path):
        from ai_edge_litert import schema_py_generated
        from onert import infer

        describe_flatbuffer(self, schema_py_generated, path)
        self.session = session = infer.session(path)
        # The wrapper sets every input's shape before the first run, which onert turns down for a scalar and for uint8.
        session._update_inputs_tensorinfo = lambda infos: [
            session.set_input_tensorinfo(i, info) for i, info in enumerate(infos) if info.rank and info.dtype != "uint8"
        ]

    def run(self, feed):
        results = self.session.infer([feed[name].copy() for name in self.inputs])
        return {name: np.array(x) for name, x in zip(self.outputs, results, strict=True)}


def load(path):
    return {".onnx": Onnx, ".tflite": Tflite, ".circle": Circle}.get(Path(path).suffix, SavedModel)(path)


def check_onnx(path):
    import onnx

    onnx.checker.check_model(path, full_check=True)


def run(path, feeds, check=False):
    if check and path.endswith(".onnx"):
        check_onnx(path)
    return run_twice(load(path), feeds)


def run_twice(model, feeds):
    """Runs all the feeds twice over on one loaded model, which shows any state that it keeps between calls."""
    first, second = ([model.run(feed) for feed in feeds] for _ in range(2))
    return {"inputs": model.inputs, "outputs": model.outputs, "ops": model.ops, "results": first, "again": second}


def run_without_delegate(path, feeds, _check=False):
    return run_twice(Tflite(path, delegates=False), feeds)


def loads_that_change(path, feed, count):
    """How many of `count` fresh loads answer a second call differently. Each finds the heap in another state."""
    random, changing = np.random.default_rng(0), 0
    for _ in range(count):
        blocks = [np.ones(size, "float32") for size in random.integers(10, 20_000, 20)]
        del blocks
        model = load(path)
        first, second = model.run(feed), model.run(feed)
        changing += any(not np.array_equal(first[name], second[name]) for name in first)
    return changing
