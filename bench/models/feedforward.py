"""MobileNetV2, ResNet-50 and the architecture of all-MiniLM-L6-v2, with random weights, at batch 1."""

import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras import layers

from .samples import normal, randomize, record, rng


def classifier(folder, application):
    image = tf_keras.Input((224, 224, 3), batch_size=1, name="image")
    model = randomize(application(input_tensor=image, weights=None, classifier_activation=None))
    # With the statistics of a real input, activations neither vanish nor explode on their way to the logits.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(normal(1, 224, 224, 3), training=True)
    model.save(str(folder / "saved_model"))
    record(folder, sample={"image": normal(1, 224, 224, 3)})


def mobilenet(folder):
    classifier(folder, tf_keras.applications.MobileNetV2)


def resnet(folder):
    classifier(folder, tf_keras.applications.ResNet50)


def minilm(folder):
    length, width, heads = 128, 384, 12
    ids, mask = (tf_keras.Input((length,), batch_size=1, dtype="int32", name=name) for name in ("ids", "mask"))

    def norm(x):
        return layers.LayerNormalization(epsilon=1e-12)(x)

    def gelu(x):
        return 0.5 * x * (1 + tf.math.erf(x / 2**0.5))

    def project(x):
        return tf.transpose(tf.reshape(layers.Dense(width)(x), (1, length, heads, -1)), (0, 2, 1, 3))

    x = norm(layers.Embedding(30522, width)(ids) + 0.03 * normal(length, width))
    penalty = (1 - tf.cast(mask, tf.float32))[:, None, None, :] * -10000
    for _ in range(6):
        scores = tf.matmul(project(x), project(x), transpose_b=True) / (width / heads) ** 0.5
        context = tf.transpose(tf.nn.softmax(scores + penalty) @ project(x), (0, 2, 1, 3))
        x = norm(x + layers.Dense(width)(tf.reshape(context, (1, length, width))))
        x = norm(x + layers.Dense(width)(gelu(layers.Dense(4 * width)(x))))
    randomize(tf_keras.Model([ids, mask], x)).save(str(folder / "saved_model"))
    valid = (np.arange(length) < 100).astype(np.int32)
    record(folder, sample={"ids": rng.integers(0, 30522, (1, length), np.int32), "mask": valid[None]})
