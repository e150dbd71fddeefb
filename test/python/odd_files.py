"""Files in the forms that people have them in: reordered, compressed, annotated, or with a state."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from google.protobuf.internal.decoder import _DecodeVarint
from tf_saving import Draws, save_function, save_session, spec, tf1_session, v1
from tflite_cases import assembled


def reversed_fields(message: bytes, depth: int) -> bytes:
    """Fields of one number keep their order. Below the top, only the meta graph of a SavedModel is reordered."""
    fields, at = [], 0
    while at < len(message):
        tag, start = _DecodeVarint(message, at)
        value, start = _DecodeVarint(message, start)
        end = start + (value if tag & 7 == 2 else 0)
        body = reversed_fields(message[start:end], 0) if depth and tag == 0x12 else message[start:end]
        fields.append((tag, message[at:start] + body))
        at = end
    return b"".join(field for _, field in sorted(fields, key=lambda field: -field[0]))


def reorder(path, depth=0):
    Path(path).write_bytes(reversed_fields(Path(path).read_bytes(), depth))


def dense(folder):
    """A SavedModel, a checkpoint and a frozen graph of one model."""
    with tf1_session() as session:
        x = v1.placeholder(tf.float32, (None, 3), "x")
        y = tf.matmul(x, v1.get_variable("kernel", (3, 2))) + v1.get_variable("bias", (2,))
        (sample,) = save_session(f"{folder}/model", session, [x], {"y": y}, [{"x": Draws()(2, 3)}])
        frozen = v1.graph_util.convert_variables_to_constants(session, session.graph.as_graph_def(), ["y"])
    Path(folder, "frozen.pb").write_bytes(frozen.SerializeToString())
    return sample


def with_assets(folder):
    """The model reads one asset. The other, and the extra files, are for its users."""
    for name, text in {"words.txt": "a\nb\n", "labels.txt": "cat\ndog\n"}.items():
        Path(folder, name).write_text(text)
    module = tf.Module()
    module.labels = tf.saved_model.Asset(f"{folder}/labels.txt")
    whole_line, line_number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    words = tf.lookup.TextFileInitializer(f"{folder}/words.txt", tf.string, whole_line, tf.int64, line_number)
    module.table, module.scale = tf.lookup.StaticHashTable(words, -1), tf.Variable(np.int64(2))
    serve = tf.function(lambda x: {"y": module.table.lookup(x) * module.scale})
    tf.saved_model.save(module, f"{folder}/model", serve.get_concrete_function(spec(None, dtype=tf.string)))
    extra = Path(folder, "model/assets.extra")
    extra.mkdir()
    (extra / "tf_serving_warmup_requests").write_bytes(b"\0\1")
    return f"{folder}/model"


def with_state(folder):
    """The samples are consecutive calls."""
    level = tf.Variable(np.float32([[[3, -1], [0.5, 7], [2, 2]]]), name="level")

    def call(x):
        return {"y": level.assign(level * 0.5 + x) * 2}

    draw = Draws()
    return save_function(folder, call, {"x": spec(1, 3, 2)}, [{"x": draw(1, 3, 2)} for _ in range(3)])


def annotate_onnx(source, path, names):
    model = onnx.load(source)
    onnx.helper.set_model_props(model, {"names": names})
    model.doc_string, model.model_version, model.domain, model.graph.doc_string = "A detector", 7, "org.example", "Main"
    onnx.save(model, path)


def annotated_tflite(folder):
    a = assembled.Assembly()
    a.op("NEG", [a.input(1, 2, 2, 3)], [[1, 2, 2, 3]])
    a.model.metadata = []
    for name, data in {"TFLITE_METADATA": b"\0\0\0\0M001", "author": b"me", "private": b"\xff\0"}.items():
        a.model.buffers.append(assembled.table("Buffer", data=np.frombuffer(data, np.uint8)))
        a.model.metadata.append(assembled.table("Metadata", name=name, buffer=len(a.model.buffers) - 1))
    path = Path(folder, "source.tflite")
    path.write_bytes(assembled.pack(a.model))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    return path


def annotate_h5(source, path):
    import h5py

    with h5py.File(shutil.copy(source, path), "r+") as file:
        file.attrs["classes"], file.attrs["threshold"] = ["cat", "dog"], 0.5


def metadata_of(path):
    """As each format's own tools see it."""
    if path.endswith(".onnx"):
        import onnxruntime

        meta = onnxruntime.InferenceSession(path).get_modelmeta()
        fields = {
            "doc": meta.description,
            "version": meta.version,
            "domain": meta.domain,
            "graph": meta.graph_description,
        }
        return meta.custom_metadata_map | fields
    if Path(path).is_dir():
        files = {file.name: file.read_text() for file in Path(path).glob("assets.extra/*")}
        return json.loads(files.pop("tensorferry_metadata.json", "{}")) | files
    model = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes())
    found = {entry.name.decode(): bytes(model.buffers[entry.buffer].data).decode() for entry in model.metadata or []}
    if not zipfile.is_zipfile(path):
        return found
    with zipfile.ZipFile(path) as archive:
        # The Task Library takes the offsets as they stand, which Python would otherwise correct.
        assert int.from_bytes(Path(path).read_bytes()[-6:-2], "little") == archive.start_dir
        return found | {name: archive.read(name).decode() for name in archive.namelist()}


def stablehlo(folder):
    """What JAX exports: one op that holds a module of StableHLO."""
    from tensorflow.compiler.mlir.stablehlo import stablehlo as dialect
    from tensorflow.compiler.tf2xla.python import xla

    text = """module @jit_f { func.func public @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = stablehlo.add %x, %x : tensor<2xf32>
      return %y : tensor<2xf32> } }"""
    module = dialect.serialize_portable_artifact_str(text, dialect.get_minimum_version())

    def call(x):
        return {
            "y": xla.call_module([x], version=9, module=module, Tout=[tf.float32], Sout=[(2,)], platforms=["CPU"])[0]
        }

    return save_function(folder, call, {"x": spec(2)}, [{"x": np.float32([1, -2])}])


def through_tflite(folder, path):
    Path(path).write_bytes(tf.lite.TFLiteConverter.from_saved_model(folder).convert())


def saved_function(name, folder):
    functions = {
        "python": (lambda x: {"y": tf.numpy_function(np.cbrt, [x], tf.float32)}, spec(2)),
        "unknown_op": (lambda x: {"y": tf.math.bessel_i0(x)}, spec(2)),
        "unknown_and_text": (
            lambda x: {"y": tf.math.bessel_i0(tf.cast(tf.strings.to_hash_bucket_fast(x, 9), tf.float32))},
            spec(None, dtype=tf.string),
        ),
        "any_rank": (lambda x: {"y": x * 2}, tf.TensorSpec(None)),
    }
    function, given = functions[name]
    save_function(folder, function, {"x": given}, [])
    return folder


def with_odd_dimension(source, path):
    model = onnx.load(source)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows (any)"
    onnx.save(model, path)
    return path
