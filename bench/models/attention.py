"""A transformer of Keras's own layers, with a dynamic batch and length."""

import keras
import numpy as np

from .samples import randomize, record, rng


def gelu(x):
    """Keras's own is written with Erfc, which tf2onnx lacks."""
    return 0.5 * x * (1 + keras.ops.erf(x / 2**0.5))


def keras_transformer(folder):
    layers, width, heads = keras.layers, 256, 8
    ids = keras.Input((None,), dtype="int32", name="ids")
    x = layers.Embedding(8000, width)(ids)
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(heads, width // heads)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(width)(gelu(layers.Dense(4 * width)(x))))
    randomize(keras.Model(ids, x)).export(folder / "saved_model")
    record(folder, sample={"ids": rng.integers(0, 8000, (1, 128), np.int32)})
