"""Loads a model in the runtime that its users run it in. Each runtime is imported only when it is needed.

A loaded model has `engine`, `inputs` (the names that it takes), `run(feed)`, and `trace(feed)` where the runtime
times its nodes.
"""

import json
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np


class Onnx:
    def __init__(self, path, **_):
        import onnxruntime

        self.runtime, self.path = onnxruntime, path
        self.engine = f"ONNX Runtime {onnxruntime.__version__}"
        self.session = self.start()
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.outputs = [value.name for value in self.session.get_outputs()]

    def start(self, trace_prefix=None):
        options = self.runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        if trace_prefix:
            options.enable_profiling, options.profile_file_prefix = True, trace_prefix
        try:
            return self.runtime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            if "ai.onnx.contrib" not in str(error):
                raise
        import onnxruntime_extensions

        options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
        return self.runtime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])

    def run(self, feed):
        return dict(zip(self.outputs, self.session.run(None, as_text(feed)), strict=True))

    def trace(self, feed):
        with tempfile.TemporaryDirectory() as folder:
            session = self.start(f"{folder}/trace")
            for _ in range(3):
                session.run(None, as_text(feed))
            events = json.loads(Path(session.end_profiling()).read_text())
        start = max(event["ts"] for event in events if event["name"] == "model_run")
        return [
            span(event["name"].removesuffix("_kernel_time"), event["args"]["op_name"], event["ts"], event["dur"])
            for event in events
            if event["name"].endswith("_kernel_time") and event["ts"] >= start
        ]


def as_text(feed):
    decode = np.frompyfunc(bytes.decode, 1, 1)
    return {name: np.asarray(decode(x), object) if x.dtype == object else x for name, x in feed.items()}


def span(name, op, start_us, duration_us):
    return {"name": name, "op": op, "start": start_us / 1000, "milliseconds": duration_us / 1000}


def tensorflow():
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    return tf


class Session:
    """A TensorFlow graph in a session: `feeds` and `fetches` map the model's names to the graph's tensors."""

    def __init__(self):
        self.tf = tensorflow().compat.v1
        self.engine = f"TensorFlow {self.tf.__version__}"
        self.session = self.tf.Session(graph=self.tf.Graph())

    def connect(self, inputs, outputs):
        def tensors(names):
            return {name: name if ":" in name else f"{name}:0" for name in names}

        self.inputs, self.feeds, self.fetches = inputs, tensors(inputs), tensors(outputs)

    def run(self, feed, **options):
        return self.session.run(self.fetches, {self.feeds[name]: x for name, x in feed.items()}, **options)

    def trace(self, feed):
        for _ in range(3):
            record = self.tf.RunMetadata()
            self.run(
                feed, options=self.tf.RunOptions(trace_level=self.tf.RunOptions.SOFTWARE_TRACE), run_metadata=record
            )
        # A label reads "name = Op(inputs)".
        return [
            span(node.node_name, node.timeline_label.split(" = ")[-1].split("(")[0], node.all_start_micros, duration)
            for device in record.step_stats.dev_stats
            for node in device.node_stats
            if (duration := node.all_end_rel_nanos / 1000) and " = " in node.timeline_label
        ]


class GraphDef(Session):
    def __init__(self, path, inputs, outputs, **_):
        super().__init__()
        with self.session.graph.as_default():
            self.tf.import_graph_def(self.tf.GraphDef.FromString(Path(path).read_bytes()), name="")
        self.session.run([op for op in self.session.graph.get_operations() if op.type.startswith(TABLE_FILLERS)])
        self.connect(inputs, outputs)


TABLE_FILLERS = ("InitializeTable", "LookupTableImport")


class Checkpoint(Session):
    def __init__(self, path, inputs, outputs, **_):
        super().__init__()
        with self.session.graph.as_default():
            saver = self.tf.train.import_meta_graph(path, clear_devices=True)
            if saver:
                saver.restore(self.session, path.removesuffix(".meta"))
            self.session.run(self.tf.tables_initializer())
        self.connect(inputs, outputs)


class SavedModelSession(Session):
    def __init__(self, folder, tags, key):
        super().__init__()
        with self.session.graph.as_default():
            signature = self.tf.saved_model.load(self.session, tags, folder).signature_def[key]
        self.feeds = {name: info.name for name, info in signature.inputs.items()}
        self.fetches = {name: info.name for name, info in signature.outputs.items()}


class SavedModel:
    def __init__(self, path, tag=None, signature=None, **_):
        self.tf, self.folder = tensorflow(), str(Path(path).parent)
        self.engine = f"TensorFlow {self.tf.__version__}"
        from tensorflow.python.tools.saved_model_utils import get_saved_model_tag_sets

        sets = get_saved_model_tag_sets(self.folder)
        self.tags = tag.split(",") if tag else sets[0] if len(sets) == 1 else ["serve"]
        self.loaded = self.tf.saved_model.load(self.folder, self.tags)
        self.key = choose(list(self.loaded.signatures), signature)
        self.function = self.loaded.signatures[self.key]
        self.inputs = sorted(self.function.structured_input_signature[1])

    def run(self, feed):
        results = self.function(**{name: self.tf.constant(x) for name, x in feed.items()})
        return {name: x.numpy() for name, x in results.items()}

    def trace(self, feed):
        return SavedModelSession(self.folder, self.tags, self.key).trace(feed)


def choose(signatures, wanted):
    return wanted or ("serving_default" if "serving_default" in signatures else signatures[0])


class Keras:
    def __init__(self, path, inputs, outputs, **_):
        self.tf = tensorflow()
        keras = keras_for(path)
        self.engine = f"Keras {keras.__version__}"
        self.model, self.inputs, self.outputs = keras.models.load_model(path, compile=False), inputs, outputs
        self.function = self.tf.function(self.call)

    def call(self, arrays):
        structure = getattr(self.model, "_inputs_struct", getattr(self.model, "_nested_inputs", None))
        packed = self.tf.nest.pack_sequence_as(structure, arrays) if structure is not None else arrays[0]
        return self.tf.nest.flatten(self.model(packed, training=False))

    def run(self, feed):
        results = self.function([self.tf.constant(feed[name]) for name in self.inputs])
        return {name: x.numpy() for name, x in zip(self.outputs, results, strict=False)}


def keras_for(path):
    """Keras 3 reads many files of Keras 2 wrongly or not at all, so those go to `tf_keras` if it is there."""
    import zipfile

    import h5py
    import keras

    if zipfile.is_zipfile(path):
        version = json.loads(zipfile.ZipFile(path).read("metadata.json"))["keras_version"]
    else:
        with h5py.File(path) as file:
            version = np.asarray(file.attrs.get("keras_version", "2")).astype(str).item()
    if version.startswith("3") or keras.__version__.startswith("2"):
        return keras
    import tf_keras

    return tf_keras


class Tflite:
    def __init__(self, path, inputs, outputs, signature=None, **_):
        try:
            from ai_edge_litert.interpreter import Interpreter

            self.engine = f"LiteRT {metadata.version('ai-edge-litert')}"
        except ImportError:
            tf = tensorflow()
            Interpreter, self.engine = tf.lite.Interpreter, f"TensorFlow Lite {tf.__version__}"
        self.interpreter = Interpreter(model_path=path, num_threads=1)
        signatures = list(self.interpreter.get_signature_list())
        if signatures:
            self.runner = self.interpreter.get_signature_runner(choose(signatures, signature))
            self.inputs = list(self.runner.get_input_details())
        else:
            self.runner, self.outputs = self.invoke, outputs
            self.inputs = inputs[: len(self.interpreter.get_input_details())]

    def invoke(self, /, **feed):
        indices = [detail["index"] for detail in self.interpreter.get_input_details()]
        for index, name in zip(indices, self.inputs, strict=True):
            self.interpreter.resize_tensor_input(index, feed[name].shape)
        self.interpreter.allocate_tensors()
        for index, name in zip(indices, self.inputs, strict=True):
            self.interpreter.set_tensor(index, feed[name])
        self.interpreter.invoke()
        results = (self.interpreter.get_tensor(detail["index"]) for detail in self.interpreter.get_output_details())
        return dict(zip(self.outputs, results, strict=False))

    def run(self, feed):
        return self.runner(**{name: x.astype(bytes) if x.dtype == object else x for name, x in feed.items()})


class Circle:
    def __init__(self, path, inputs, outputs, **_):
        from onert import infer

        self.engine = f"onert {metadata.version('onert')}"
        self.session, self.inputs, self.outputs = infer.session(path), inputs, outputs
        self.session._update_inputs_tensorinfo = self.set_shapes

    def set_shapes(self, infos):
        """onert's own method fails on a scalar input."""
        for index, info in enumerate(infos):
            if info.rank:
                self.session.set_input_tensorinfo(index, info)

    def run(self, feed):
        results = self.session.infer([feed[name] for name in self.inputs])
        return {name: np.array(x) for name, x in zip(self.outputs, results, strict=True)}


RUNTIMES = {
    "onnx": Onnx,
    "savedmodel": SavedModel,
    "graphdef": GraphDef,
    "checkpoint": Checkpoint,
    "keras": Keras,
    "tflite": Tflite,
    "circle": Circle,
}
