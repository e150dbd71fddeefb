"""What the ONNX and SavedModel writers' tests ask about a written file."""

import contextlib
import gc
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import runtimes


def describe_onnx(path):
    """The main graph, with each node's subgraphs."""
    import onnx

    def dims(value):
        return [getattr(d, d.WhichOneof("value") or "dim_param") for d in value.type.tensor_type.shape.dim]

    def describe(graph):
        declared = [*graph.input, *graph.output, *graph.value_info]
        return {
            "inputs": [value.name for value in graph.input],
            "outputs": [value.name for value in graph.output],
            "shapes": {value.name: dims(value) for value in declared if value.type.tensor_type.HasField("shape")},
            "constants": [
                {"name": t.name, "dims": list(t.dims), "type": onnx.TensorProto.DataType.Name(t.data_type)}
                for t in graph.initializer
            ],
            "nodes": [
                {
                    "name": node.name,
                    "op": node.op_type,
                    "inputs": list(node.input),
                    "outputs": list(node.output),
                    "graphs": [describe(a.g) for a in node.attribute if a.HasField("g")],
                }
                for node in graph.node
            ],
        }

    return describe(onnx.load(path, load_external_data=False).graph)


def run_unoptimized(path, feeds):
    """What an ONNX file means: its answers with each node run as it stands."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(None, feed), strict=True)) for feed in feeds]


def run_with_onednn(jobs):
    """Runs each SavedModel on its feeds as TensorFlow does on newer x86 CPUs. It decides that as it starts."""
    program = (
        "import pickle, sys, runtimes;"
        "pickle.dump([runtimes.run(*job)['results'] for job in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)"
    )
    finished = subprocess.run(
        [sys.executable, "-B", "-c", program],
        input=pickle.dumps(jobs),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parent,
        env={**os.environ, "TF_ENABLE_ONEDNN_OPTS": "1"},
        check=True,
    )
    return pickle.loads(finished.stdout)


def call(path, inputs):
    import tensorflow as tf

    results = tf.saved_model.load(path)(*inputs)
    return [y.numpy() for y in results] if isinstance(results, tuple) else results.numpy()


def call_signature_alone(path, feed):
    """As users often do, keeps the signature and lets the loaded object go."""
    import tensorflow as tf

    function = tf.saved_model.load(path).signatures["serving_default"]
    gc.collect()
    return {name: y.numpy() for name, y in function(**{name: tf.constant(x) for name, x in feed.items()}).items()}


def run_in_session(path, feed):
    """As TensorFlow Serving does: through the graph, the saver and the signature's tensor names."""
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        fetches = {name: info.name for name, info in signature.outputs.items()}
        return session.run(fetches, {signature.inputs[name].name: x for name, x in feed.items()})


def save_again(path, destination):
    import tensorflow as tf

    loaded = tf.saved_model.load(path)
    tf.saved_model.save(loaded, destination, signatures=loaded.signatures)


def show(path):
    """What `saved_model_cli show --all` prints."""
    from tensorflow.python.tools import saved_model_cli

    with contextlib.redirect_stdout(io.StringIO()) as text:
        saved_model_cli._show_all(path)
    return text.getvalue()


def run_through_tflite(path, feeds):
    """Through TensorFlow's own converter, with its default settings: builtin ops only."""
    import tensorflow as tf

    with open(f"{path}.tflite", "wb") as file:
        file.write(tf.lite.TFLiteConverter.from_saved_model(path).convert())
    return runtimes.run(f"{path}.tflite", feeds)["results"]
