"""Saves Keras models with random weights, and records what Keras itself answers."""

import logging
from pathlib import Path

import numpy as np
import tensorflow as tf
from keras_cases import layers, models

logging.disable(logging.WARNING)

WORDS = ["red", "green", "blå", "", "other"]
PROSE = [
    "The CAT, sat\ton  the mat!\n",
    "",
    "Élan NAÏVE 日本語 <>",
    " a dog's\u00a0red mat ",
    "...",
    "it is 3.14",
    "the",
]


def load_keras(version):
    keras = __import__({2: "tf_keras", 3: "keras"}[version])
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    return keras


def randomize(model, rng):
    """Zero biases and fresh statistics would hide a wrong conversion."""
    for weight in model.weights:
        name = getattr(weight, "name", "").split("/")[-1].removesuffix(":0")
        if name in ("gamma", "moving_variance", "variance", "scale", "concat_score_weight"):
            weight.assign(rng.uniform(0.5, 1.5, weight.shape).astype(np.float32))
        elif name in ("bias", "beta", "moving_mean", "mean", "alpha"):
            weight.assign(rng.normal(0, 0.2, weight.shape).astype(np.float32))
        elif name == "embeddings":
            weight.assign(rng.normal(0, 1, weight.shape).astype(np.float32))
    for layer in model.layers:
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()


def sample(rng, tensor, batch, length):
    shape = [tensor.shape[0] or batch, *(size or length for size in tensor.shape[1:])]
    dtype = tf.as_dtype(tensor.dtype)
    if tensor.name == "prose":
        return rng.permutation(np.array(PROSE, object))[: np.prod(shape)].reshape(shape)
    if dtype == tf.string:
        return rng.choice(np.array(WORDS, object), shape)
    if dtype == tf.bool:
        return rng.random(shape) < 0.7
    values = rng.integers(0, 9, shape) if dtype.is_integer else rng.normal(size=shape)
    if len(shape) > 1 and (dtype.is_integer or tensor.name == "padded"):
        values[rng.random(shape[:2]) < 0.3] = 0
        values[2:] = 0
    return values.astype(dtype.as_numpy_dtype)


def output_names(model):
    """Keras 3 repeats the name of a layer that gives several outputs, where Keras 2 numbers them."""
    names = []
    for name in getattr(model, "output_names", None) or [model.layers[-1].name]:
        numbered = (f"{name}_{i}" if i else name for i in range(len(names) + 1))
        names.append(next(candidate for candidate in numbered if candidate not in names))
    return names


def record(model, folder, extensions, feeds, predict=None):
    paths = [Path(folder) / f"model.{extension}" for extension in extensions]
    for path in paths:
        model.save(str(path))
    expected = []
    for feed in feeds:
        values = [tf.constant(value) for value in feed.values()]
        structure = getattr(model, "_inputs_struct", getattr(model, "_nested_inputs", None))
        arguments = tf.nest.pack_sequence_as(structure, values) if isinstance(structure, dict | list) else values[0]
        results = tf.nest.flatten((predict or model)(arguments, training=False))
        expected.append(dict(zip(output_names(model), map(np.asarray, results), strict=True)))
    return {"paths": paths, "feeds": feeds, "expected": expected}


def feeds_for(model, rng, sizes):
    return [{x._keras_history[0].name: sample(rng, x, *size) for x in model.inputs} for size in sizes]


def save_family(name, version, extensions, folder):
    return family(name, version, extensions, folder)[1]


def family(name, version, extensions, folder):
    keras, rng = load_keras(version), np.random.default_rng(1)
    inputs, outputs = getattr(layers, name)(keras)
    model = keras.Model(inputs, tf.nest.flatten(outputs))
    randomize(model, rng)
    feeds = feeds_for(model, rng, [(3, 5), (1, 8)])
    if name in ("text", "characters"):
        feeds += feeds_for(model, rng, [(len(PROSE), 1)])
    if name == "channels_first":  # On a CPU, only XLA runs all of these.
        compiled = tf.function(model, jit_compile=True, autograph=False)
        return model, record(model, folder, extensions, feeds[:1], compiled)
    return model, record(model, folder, extensions, feeds)


def export_family(name, version, folder):
    """The same model as a SavedModel."""
    model, saved = family(name, version, [], folder)

    def serve(**feed):
        return dict(
            zip(output_names(model), tf.nest.flatten(model([feed[key] for key in saved["feeds"][0]])), strict=True)
        )

    specs = {x._keras_history[0].name: tf.TensorSpec(x.shape, x.dtype) for x in model.inputs}
    module = tf.Module()
    module.tables = [layer._lookup_layer.lookup_table for layer in model.layers if hasattr(layer, "_lookup_layer")]
    traced = tf.function(serve).get_concrete_function(**specs)
    module.weights = list(traced.variables)
    tf.saved_model.save(module, f"{folder}/saved_model", traced)
    return saved | {"paths": [f"{folder}/saved_model"]}


def save_model(name, version, extensions, folder, calls=2):
    keras, rng = load_keras(version), np.random.default_rng(1)
    model = getattr(models, name)(keras)
    randomize(model, rng)
    return record(model, folder, extensions, feeds_for(model, rng, [(2, 4)] * calls))


def save_only(name, version, file, folder):
    path = Path(folder) / file
    model = getattr(models, name)(load_keras(version))
    (model.save_weights if ".weights" in file else model.save)(str(path))
    return path


def save_cudnn(folder):
    """The GPU-only layers get their weights from a CPU twin, through Keras's own conversion."""
    from tf_keras.src.saving.legacy.hdf5_format import preprocess_weights_for_loading

    keras, rng = load_keras(2), np.random.default_rng(1)
    twin, model = (models.lstm_and_gru(keras, on_gpu) for on_gpu in (False, True))
    randomize(twin, rng)
    for source, layer in zip(twin.layers, model.layers, strict=True):
        layer.set_weights(preprocess_weights_for_loading(layer, source.get_weights()))
    return record(model, folder, ["h5"], feeds_for(model, rng, [(2, 4)]), twin)


def save_application(name, version, extensions, folder):
    """Statistics scatter around those of a real batch. With unrelated ones, the output would ignore the input."""
    keras, rng = load_keras(version), np.random.default_rng(1)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(64, 64, 3), classes=10, classifier_activation=None
    )
    randomize(model, rng)
    images = rng.uniform(0, 255, (10, 64, 64, 3)).astype(np.float32)
    norms = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    model(images[2:], training=True)
    for norm in norms:
        norm.moving_variance.assign(norm.moving_variance * rng.uniform(1, 1.5, norm.moving_variance.shape) + 1e-3)
    return record(model, folder, extensions, [{model.layers[0].name: images[:2]}])
