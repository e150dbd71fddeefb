"""Recurrent models. Batch size and length are dynamic, except where a peer needs them fixed."""

import keras
import numpy as np
import onnx
import tf_keras

from .samples import normal, randomize, record, rng, save_sample


def lstm(folder):
    """One LSTM as a Keras file, as ONNX the way PyTorch exports it, and at the fixed lengths of the fused builtin."""
    x = keras.Input((None, 80), name="audio")
    model = randomize(keras.Model(x, keras.layers.LSTM(256, return_sequences=True)(x)))
    model.save(folder / "model.keras")
    for steps in (100, 1000):
        x = tf_keras.Input((steps, 80), batch_size=1, name="audio")
        fixed = tf_keras.Model(x, tf_keras.layers.LSTM(256, return_sequences=True)(x))
        fixed.set_weights(model.get_weights())
        fixed.save(str(folder / f"fixed_{steps}"))
    for steps in (100, 1000, 10_000):
        audio = normal(1, steps, 80)
        save_sample(folder / f"{steps}.npz", {"audio": audio}, [model.predict_on_batch(audio)])

    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        lstm (float[batch, time, 80] audio) => (float[batch, time, 256] states) <int64[1] direction = {1}> {
            steps = Transpose<perm = [1, 0, 2]>(audio)
            y = LSTM<hidden_size = 256>(steps, w, r, b)
            squeezed = Squeeze(y, direction)
            states = Transpose<perm = [1, 0, 2]>(squeezed)
        }""")
    # Keras orders the gates i, f, c, o, and ONNX i, o, f, c.
    w, r, b = (np.concatenate([np.split(weight.T, 4)[gate] for gate in (0, 3, 1, 2)]) for weight in model.get_weights())
    weights = {"w": w, "r": r, "b": np.concatenate([b, np.zeros_like(b)])}
    graph.graph.initializer.extend(onnx.numpy_helper.from_array(array[None], name) for name, array in weights.items())
    onnx.save(graph, folder / "model.onnx")


def convlstm(folder):
    layers = tf_keras.layers
    x = frames = tf_keras.Input((None, 40, 40, 1), name="frames")
    for _ in range(4):
        x = layers.BatchNormalization()(layers.ConvLSTM2D(40, 3, padding="same", return_sequences=True)(x))
    model = tf_keras.Model(frames, layers.Conv3D(1, 3, activation="sigmoid", padding="same")(x))
    randomize(model).save(str(folder / "saved_model"))
    record(folder, sample={"frames": normal(1, 5, 40, 40, 1)})


def forecast(folder):
    layers = keras.layers
    series = keras.Input((None, 32), name="series")
    x = layers.Conv1D(48, 3, padding="causal", dilation_rate=2, activation="relu")(series)
    x = layers.GRU(96, return_sequences=True)(layers.LSTM(96, return_sequences=True)(x))
    model = randomize(keras.Model(series, layers.Dense(4)(layers.LSTM(64)(x))))
    model.save(folder / "model.keras")
    model.export(folder / "saved_model")
    record(folder, sample={"series": normal(1, 100, 32)})


def masked(folder):
    layers = keras.layers
    ids = keras.Input((None,), dtype="int32", name="ids")
    x = layers.Embedding(50, 8, mask_zero=True, embeddings_initializer="glorot_uniform")(ids)
    x = layers.Bidirectional(layers.LSTM(12, return_sequences=True))(x)
    randomize(keras.Model(ids, [layers.Dense(5)(x), layers.GRU(7)(x)])).export(folder / "saved_model")
    tokens = rng.integers(1, 50, (4, 50), np.int32)
    record(folder, sample={"ids": tokens * (rng.random(tokens.shape) > 0.2)})
