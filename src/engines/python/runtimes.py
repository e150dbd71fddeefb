"""Loads a model in the runtime that its users run it in. Each runtime is imported only when it is needed."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, Protocol, TypedDict, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from onert import tensorinfo
    from onnxruntime import InferenceSession
    from tensorflow import Tensor

Array = NDArray[np.generic]
Arrays = dict[str, Array]


@dataclass(frozen=True)
class Job:
    """A model to load. `inputs` and `outputs` are for the runtimes that go by position, or have to be told."""

    path: str
    role: Literal["source", "converted", "for a device", "alone"]
    inputs: list[str]
    outputs: list[str]
    tag: str | None = None
    signature: str | None = None
    operators: list[str] | None = None


class Span(TypedDict):
    name: str
    op: str
    start: float
    milliseconds: float


class Model(Protocol):
    engine: str
    inputs: list[str]

    def run(self, feed: Arrays) -> Arrays: ...


@runtime_checkable
class Traced(Protocol):
    """A model whose runtime times its nodes."""

    def trace(self, feed: Arrays) -> list[Span]: ...


class Onnx:
    def __init__(self, job: Job) -> None:
        import onnxruntime

        self.runtime = onnxruntime
        self.job = job
        self.engine = f"ONNX Runtime {onnxruntime.__version__}"
        self.session = self.start()
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.outputs = [value.name for value in self.session.get_outputs()]

    def start(self, trace_prefix: str | None = None) -> "InferenceSession":
        options = self.runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        if self.job.role == "source":
            options.graph_optimization_level = self.runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if trace_prefix:
            options.enable_profiling = True
            options.profile_file_prefix = trace_prefix
        try:
            return self.runtime.InferenceSession(self.job.path, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            if "ai.onnx.contrib" not in str(error):
                raise
        import onnxruntime_extensions

        options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
        return self.runtime.InferenceSession(self.job.path, options, providers=["CPUExecutionProvider"])

    def run(self, feed: Arrays) -> Arrays:
        return dict(zip(self.outputs, self.session.run(None, as_text(feed)), strict=True))

    def trace(self, feed: Arrays) -> list[Span]:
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


def as_text(feed: Arrays) -> Arrays:
    decode = np.frompyfunc(bytes.decode, 1, 1)
    return {name: np.asarray(decode(x), object) if x.dtype == object else x for name, x in feed.items()}


def span(name: str, op: str, start_us: float, duration_us: float) -> Span:
    return {"name": name, "op": op, "start": start_us / 1000, "milliseconds": duration_us / 1000}


def tensorflow() -> ModuleType:
    tf = import_module("tensorflow")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    return tf


class Session:
    """A TensorFlow graph in a session: `feeds` and `fetches` map the model's names to the graph's tensors."""

    def __init__(self) -> None:
        self.tf = tensorflow().compat.v1
        self.engine = f"TensorFlow {self.tf.__version__}"
        self.session = self.tf.Session(graph=self.tf.Graph())

    def connect(self, job: Job) -> None:
        def tensors(names: list[str]) -> dict[str, str]:
            return {name: name if ":" in name else f"{name}:0" for name in names}

        self.inputs = job.inputs
        self.feeds = tensors(job.inputs)
        self.fetches = tensors(job.outputs)

    def run(self, feed: Arrays, **options: object) -> Arrays:
        return dict(self.session.run(self.fetches, {self.feeds[name]: x for name, x in feed.items()}, **options))

    def trace(self, feed: Arrays) -> list[Span]:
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
    def __init__(self, job: Job) -> None:
        super().__init__()
        with self.session.graph.as_default():
            self.tf.import_graph_def(self.tf.GraphDef.FromString(Path(job.path).read_bytes()), name="")
        self.session.run([op for op in self.session.graph.get_operations() if op.type.startswith(TABLE_FILLERS)])
        self.connect(job)


TABLE_FILLERS = ("InitializeTable", "LookupTableImport")


class Checkpoint(Session):
    def __init__(self, job: Job) -> None:
        super().__init__()
        with self.session.graph.as_default():
            saver = self.tf.train.import_meta_graph(job.path, clear_devices=True)
            if saver:
                saver.restore(self.session, job.path.removesuffix(".meta"))
            self.session.run(self.tf.tables_initializer())
        self.connect(job)


class SavedModelSession(Session):
    def __init__(self, folder: str, tags: list[str], key: str) -> None:
        super().__init__()
        with self.session.graph.as_default():
            signature = self.tf.saved_model.load(self.session, tags, folder).signature_def[key]
        self.feeds = {name: info.name for name, info in signature.inputs.items()}
        self.fetches = {name: info.name for name, info in signature.outputs.items()}


class SavedModel:
    def __init__(self, job: Job) -> None:
        self.tf = tensorflow()
        self.folder = str(Path(job.path).parent)
        self.engine = f"TensorFlow {self.tf.__version__}"
        from tensorflow.python.tools.saved_model_utils import get_saved_model_tag_sets

        sets = get_saved_model_tag_sets(self.folder)
        default_tags = sets[0] if len(sets) == 1 else ["serve"]
        self.tags = job.tag.split(",") if job.tag else default_tags
        self.loaded = self.tf.saved_model.load(self.folder, self.tags)
        self.key = choose(list(self.loaded.signatures), job.signature)
        self.function = self.loaded.signatures[self.key]
        # A name that Python cannot take, such as `self`, has another keyword.
        specs = self.function.structured_input_signature[1]
        self.keywords = {spec.name if spec.name in job.inputs else key: key for key, spec in specs.items()}
        self.inputs = sorted(self.keywords)

    def run(self, feed: Arrays) -> Arrays:
        results = self.function(**{self.keywords[name]: self.tf.constant(x) for name, x in feed.items()})
        return {name: x.numpy() for name, x in results.items()}

    def trace(self, feed: Arrays) -> list[Span]:
        return SavedModelSession(self.folder, self.tags, self.key).trace(feed)


def choose(signatures: list[str], wanted: str | None) -> str:
    return wanted or ("serving_default" if "serving_default" in signatures else signatures[0])


class Keras:
    def __init__(self, job: Job) -> None:
        self.tf = tensorflow()
        keras = keras_for(job.path)
        self.engine = f"Keras {keras.__version__}"
        self.model = keras.models.load_model(job.path, compile=False)
        self.inputs = job.inputs
        self.outputs = job.outputs
        self.function = self.tf.function(self.call)

    def call(self, arrays: list["Tensor"]) -> list["Tensor"]:
        structure = getattr(self.model, "_inputs_struct", getattr(self.model, "_nested_inputs", None))
        packed = self.tf.nest.pack_sequence_as(structure, arrays) if structure is not None else arrays[0]
        return list(self.tf.nest.flatten(self.model(packed, training=False)))

    def run(self, feed: Arrays) -> Arrays:
        results = self.function([self.tf.constant(feed[name]) for name in self.inputs])
        return {name: x.numpy() for name, x in zip(self.outputs, results, strict=False)}


def keras_for(path: str) -> ModuleType:
    """Keras 3 reads many files of Keras 2 wrongly or not at all, so those go to `tf_keras` if it is there."""
    import zipfile

    import h5py

    keras = import_module("keras")
    if zipfile.is_zipfile(path):
        version = json.loads(zipfile.ZipFile(path).read("metadata.json"))["keras_version"]
    else:
        with h5py.File(path) as file:
            version = np.asarray(file.attrs.get("keras_version", "2")).astype(str).item()
    if version.startswith("3") or keras.__version__.startswith("2"):
        return keras
    return import_module("tf_keras")


class Tflite:
    def __init__(self, job: Job) -> None:
        # Only TensorFlow's own interpreter has its Flex ops.
        needs_tensorflow = any(name.startswith("Flex") for name in job.operators or [])
        if needs_tensorflow or not find_spec("ai_edge_litert"):
            tf = tensorflow()
            Interpreter, Resolver = tf.lite.Interpreter, tf.lite.experimental.OpResolverType
            self.engine = f"TensorFlow Lite {tf.__version__}"
        else:
            litert = import_module("ai_edge_litert.interpreter")
            Interpreter, Resolver = litert.Interpreter, litert.OpResolverType
            self.engine = f"LiteRT {metadata.version('ai-edge-litert')}"
        self.interpreter = Interpreter(model_path=job.path, num_threads=1)
        if job.role in ("source", "for a device") and self.may_shift_product(job.operators or []):
            kernels = Resolver.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            self.interpreter = Interpreter(model_path=job.path, num_threads=1, experimental_op_resolver_type=kernels)
            self.engine += " without XNNPACK"
        signatures = list(self.interpreter.get_signature_list())
        self.outputs = job.outputs
        self.runner: Callable[..., Arrays] = self.invoke
        # A signature's runner takes its inputs as keywords, beside its own `self`.
        if len(signatures) > 1 or (signatures and "self" not in job.inputs):
            runner = self.interpreter.get_signature_runner(choose(signatures, job.signature))
            self.runner = runner
            self.inputs = list(runner.get_input_details())
        else:
            self.inputs = job.inputs[: len(self.interpreter.get_input_details())]

    def may_shift_product(self, operators: list[str]) -> bool:
        """XNNPACK ignores the zero point of a product's right operand."""
        if "BATCH_MATMUL" not in operators:
            return False
        return any(tensor["quantization"][1] for tensor in self.interpreter.get_tensor_details())

    def invoke(self, /, **feed: Array) -> Arrays:
        indices = [detail["index"] for detail in self.interpreter.get_input_details()]
        for index, name in zip(indices, self.inputs, strict=True):
            self.interpreter.resize_tensor_input(index, feed[name].shape)
        self.interpreter.allocate_tensors()
        for index, name in zip(indices, self.inputs, strict=True):
            self.interpreter.set_tensor(index, feed[name])
        self.interpreter.invoke()
        results = (self.interpreter.get_tensor(detail["index"]) for detail in self.interpreter.get_output_details())
        return dict(zip(self.outputs, results, strict=False))

    def run(self, feed: Arrays) -> Arrays:
        return self.runner(**{name: x.astype(bytes) if x.dtype == object else x for name, x in feed.items()})

    def undelegated(self) -> list[str]:
        """The nodes that a delegate has replaced are still listed. They lie between its inputs and outputs."""
        nodes = self.interpreter._get_ops_details()
        own = {int(tensor): node for node in nodes if node["op_name"] != "DELEGATE" for tensor in node["outputs"]}
        taken = set()
        for delegate in (node for node in nodes if node["op_name"] == "DELEGATE"):
            given, pending = set(delegate["inputs"].tolist()), delegate["outputs"].tolist()
            while pending:
                node = own.get(tensor := pending.pop())
                if node and tensor not in given and node["index"] not in taken:
                    taken.add(node["index"])
                    pending += node["inputs"].tolist()
        return [node["op_name"] for node in nodes if node["op_name"] != "DELEGATE" and node["index"] not in taken]


class Circle:
    def __init__(self, job: Job) -> None:
        from onert import infer

        self.engine = f"onert {metadata.version('onert')}"
        self.session = infer.session(job.path)
        self.inputs = job.inputs
        self.outputs = job.outputs
        self.session._update_inputs_tensorinfo = self.set_shapes

    def set_shapes(self, infos: list["tensorinfo"]) -> None:
        """onert's own method fails on a scalar input, and on one of uint8."""
        for index, info in enumerate(infos):
            if info.rank and info.dtype != "uint8":
                self.session.set_input_tensorinfo(index, info)

    def run(self, feed: Arrays) -> Arrays:
        results = self.session.infer([feed[name] for name in self.inputs])
        return {name: np.array(x) for name, x in zip(self.outputs, results, strict=True)}


RUNTIMES: dict[str, Callable[[Job], Model]] = {
    "onnx": Onnx,
    "savedmodel": SavedModel,
    "graphdef": GraphDef,
    "checkpoint": Checkpoint,
    "keras": Keras,
    "tflite": Tflite,
    "circle": Circle,
}
