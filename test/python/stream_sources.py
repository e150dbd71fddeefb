"""Sequence models as Keras and TensorFlow save them. Each takes `x`, whose axis 1 is time."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras


def sensor(k, x):
    """It looks ahead, and gives only its last state."""
    features = k.layers.MaxPooling1D(2)(k.layers.Conv1D(6, 5, padding="same", activation="relu")(x))
    return k.layers.Dense(3)(k.layers.GRU(5)(k.layers.LSTM(7, return_sequences=True)(features)))


def wavenet(k, x):
    for rate in (1, 2, 4):
        x = k.layers.Add()([x, k.layers.Conv1D(4, 3, padding="causal", dilation_rate=rate, activation="tanh")(x)])
    return k.layers.Dense(2)(x)


def unet(k, x):
    fine = k.layers.Conv1D(6, 3, padding="same", activation="relu")(x)
    coarse = k.layers.GRU(6, return_sequences=True)(k.layers.SeparableConv1D(6, 3, strides=2, padding="same")(fine))
    ways = [fine, k.layers.UpSampling1D(2)(coarse), k.layers.Conv1DTranspose(3, 3, strides=2, padding="same")(coarse)]
    return k.layers.Conv1D(2, 1)(k.layers.LayerNormalization()(k.layers.Concatenate()(ways)))


def masked(k, x):
    return k.layers.LSTM(5, return_sequences=True)(k.layers.Masking()(k.layers.ReLU(threshold=0.5)(x)))


def video(k, x):
    features = k.layers.ConvLSTM2D(3, 3, padding="same", return_sequences=True)(x)
    return k.layers.Conv3D(1, 3, padding="same")(k.layers.BatchNormalization()(features))


def dual_path(k, x):
    """A bidirectional layer over the frequencies of each frame."""
    across = k.layers.TimeDistributed(k.layers.Bidirectional(k.layers.GRU(3, return_sequences=True)))(x)
    return k.layers.LSTM(4, return_sequences=True)(k.layers.Reshape((-1, 30))(across))


def stateful(k, x):
    return k.layers.GRU(5, return_sequences=True, stateful=True)(k.layers.Conv1D(4, 3)(x))


MODELS = {model.__name__: model for model in (sensor, wavenet, unet, masked, video, dual_path, stateful)}
SHAPES = {"video": (5, 4, 2), "dual_path": (5, 2)}


def layered(name, form, folder):
    k = tf_keras if form in ("h5", "keras 2 export") else keras
    k.utils.set_random_seed(0)
    x = k.Input((None, *SHAPES.get(name, (4,))), batch_size=2 if name == "stateful" else None, name="x")
    model = k.Model(x, MODELS[name](k, x))
    random = np.random.default_rng(0)
    model.set_weights([w + random.uniform(0, 0.2, w.shape) for w in model.get_weights()])
    path = f"{folder}/model" + {"h5": ".h5", "keras": ".keras"}.get(form, "")
    if form == "keras 3 export":
        model.export(path, verbose=False)
    else:
        model.save(path)
    return path


def spectrogram(form, folder, pad_end=False):
    @tf.function(input_signature=[tf.TensorSpec([None, None], name="x")])
    def call(x):
        power = tf.abs(tf.signal.stft(x, 40, 16, 64, pad_end=pad_end))
        return {"y": tf.math.log(power @ tf.signal.linear_to_mel_weight_matrix(6, 33) + 1e-3)}

    path = f"{folder}/model"
    tf.saved_model.save(tf.Module(), path, signatures=call.get_concrete_function())
    if form != "tflite":
        return path
    Path(f"{path}.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(path).convert())
    return f"{path}.tflite"


def tflite(name, folder, quantized=False):
    converter = tf.lite.TFLiteConverter.from_saved_model(layered(name, "keras 2 export", folder))
    if quantized:
        random = np.random.default_rng(0)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        samples = random.normal(0, 1, (16, 1, 64, 4)).astype("float32")
        converter.representative_dataset = lambda: ([x] for x in samples)
    Path(f"{folder}/model.tflite").write_bytes(converter.convert())
    return f"{folder}/model.tflite"
