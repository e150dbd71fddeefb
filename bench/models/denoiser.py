"""The first half of the denoiser DTLN, with random weights: one step of two LSTMs, whose states go in and out."""

import tensorflow as tf
import tf_keras

from .samples import normal, randomize, record


def build(unroll: bool):
    x = spectrum = tf_keras.Input((1, 257), batch_size=1, name="spectrum")
    states = tf_keras.Input((2, 128, 2), batch_size=1, name="states")
    left = []
    for i in range(2):
        layer = tf_keras.layers.LSTM(128, return_sequences=True, return_state=True, unroll=unroll)
        x, *state = layer(x, initial_state=[states[:, i, :, 0], states[:, i, :, 1]])
        left.append(tf.stack(state, -1))
    return tf_keras.Model([spectrum, states], [tf_keras.layers.Dense(257, "sigmoid")(x), tf.stack(left, 1)])


def denoiser(folder):
    """TFLiteConverter gets the step written out. Ours gets the layers as loops."""
    looped, written_out = randomize(build(False)), build(True)
    written_out.set_weights(looped.get_weights())
    looped.save(str(folder / "saved_model"))
    written_out.save(str(folder / "written_out"))
    record(folder, sample={"spectrum": normal(1, 1, 257), "states": normal(1, 2, 128, 2)})
