"""Saves TensorFlow programs in each way that users do, and records what TensorFlow computes from them."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


class Draws:
    """Seeded random arrays."""

    def __init__(self):
        self.generator = np.random.default_rng(1)

    def __call__(self, *shape, scale=1.0):
        return np.asarray(scale * self.generator.standard_normal(shape), np.float32)


def spec(*shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype)


def save_function(path, function, specs, feeds):
    """Saves `function(**inputs) -> dict` as the serving signature. The samples are consecutive calls."""
    traced = tf.function(function).get_concrete_function(
        **{name: tf.TensorSpec(s.shape, s.dtype, name) for name, s in specs.items()}
    )
    module = tf.Module()
    module.captured = list(traced.variables)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, path, signatures=traced, options=options)
    return record(traced, feeds)


def record(function, feeds):
    def call(feed):
        results = function(**{name: tf.constant(value) for name, value in feed.items()})
        return {name: np.asarray(value) for name, value in results.items()}

    return [{"inputs": feed, "outputs": call(feed)} for feed in feeds]


@contextmanager
def tf1_session():
    """A graph with frames, Switches and TensorArrayV3, as TensorFlow 1 built it."""
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            v1.set_random_seed(1)
            yield session
    finally:
        v1.enable_control_flow_v2()


def save_session(path, session, inputs, outputs, feeds, sharded=False):
    """Writes a SavedModel and the checkpoint `model.meta`, with outputs named by their keys."""
    outputs = {name: tf.identity(value, name) for name, value in outputs.items()}
    inputs = {value.op.name: value for value in inputs}
    draw = Draws()
    for variable in v1.global_variables():
        variable.load(draw(*variable.shape, scale=0.4).astype(variable.dtype.as_numpy_dtype), session)
    v1.saved_model.simple_save(session, path, inputs, outputs)
    v1.train.Saver(sharded=sharded, allow_empty=True).save(session, f"{path}/model", write_state=False)
    samples = [
        {"inputs": feed, "outputs": session.run(outputs, {inputs[name]: value for name, value in feed.items()})}
        for feed in feeds
    ]
    for sample in samples:
        sample["outputs"] = {name: np.asarray(value) for name, value in sample["outputs"].items()}
    return samples


def freeze(path, session, outputs):
    frozen = v1.graph_util.convert_variables_to_constants(session, session.graph.as_graph_def(), list(outputs))
    Path(path, "frozen.pb").write_bytes(frozen.SerializeToString())


def saved_variables(path):
    """The values that a SavedModel starts with, by variable name. Only in TF1 is that the checkpoint's key."""
    loaded = tf.saved_model.load(path)
    named = {v.name.removesuffix(":0"): v.numpy() for v in loaded.signatures["serving_default"].variables}
    reader = tf.train.load_checkpoint(f"{path}/variables/variables")
    return named or {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}
