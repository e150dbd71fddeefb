"""Saves a model with the layers whose meaning changed among the versions of Keras 2, and what that version answers.

    python write.py NAME [keras]

It runs in Python 3.6, with the old version installed, and writes NAME.h5.gz and NAME.json beside itself. With
`keras` it takes the standalone package, and otherwise `tf.keras`.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

keras = __import__("keras") if sys.argv[2:] == ["keras"] else tf.keras
layers = keras.layers
rng = np.random.RandomState(1)

feed = {
    "ids": np.array([[0, 0, 3, 0, 1], [2, 4, 0, 1, 0], [0, 0, 0, 0, 0]], "int32"),
    "words": np.array([[[1, 2, 0], [3, 0, 0]]] * 3, "int32"),
    "state": rng.normal(size=(3, 2)).astype("float32"),
    "image": rng.normal(size=(3, 2, 4, 1)).astype("float32"),
}
feed["fixed"] = feed["words"]
feed["square"] = np.array([[1, 2, 3], [0, 0, 0], [3, 1, 0]], "float32")
inputs = [
    layers.Input(batch_shape=(3 if name == "fixed" else None, *x.shape[1:]), dtype=x.dtype.name, name=name)
    for name, x in feed.items()
]
ids, words, state, image, fixed, square = inputs
masked = layers.Embedding(5, 2, mask_zero=True)(ids)


def stack(name):
    return layers.RNN([layers.SimpleRNNCell(2, name="lower"), layers.SimpleRNNCell(2, name="upper")], name=name)


def over_words(name, ids):
    embedded = layers.TimeDistributed(layers.Embedding(5, 2, mask_zero=True))(ids)
    return layers.TimeDistributed(layers.SimpleRNN(2), name=name)(embedded)


def preprocessing():
    return layers.experimental.preprocessing


# Each case takes the name of its last layer.
CASES = {
    "bidirectional": lambda name: layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True), name=name)(masked),
    "started": lambda name: layers.GRU(2, return_sequences=True, name=name)(masked, initial_state=state),
    "started_last": lambda name: layers.SimpleRNN(2, go_backwards=True, name=name)(masked, initial_state=state),
    "stacked": lambda name: stack(name)(layers.Embedding(5, 2)(ids), [state, layers.Dense(2)(state)]),
    "words_read": lambda name: over_words(name, words),
    "fixed_words_read": lambda name: over_words(name, fixed),
    "softmax": lambda name: layers.Softmax(name=name)(layers.Masking()(square)),
    "relu": lambda name: layers.SimpleRNN(2, name=name)(layers.ReLU()(masked)),
    "attention": lambda name: layers.MultiHeadAttention(1, 2, name=name)(masked, masked),
    "bilinear": lambda name: layers.UpSampling2D(interpolation="bilinear", name=name)(image),
    "cropped": lambda name: preprocessing().RandomCrop(3, 3, name=name)(image),
    "tiny_epsilon": lambda name: layers.BatchNormalization(epsilon=1e-8, name=name)(image),
    "frozen": lambda name: layers.BatchNormalization(trainable=False, name=name)(state, training=True),
}

if tf.__version__ == "2.0.0":  # It cannot save a stack.
    del CASES["stacked"]

outputs = {}
for name, case in CASES.items():
    try:
        outputs[name] = case(name)
    except (AttributeError, NameError, TypeError, ValueError) as error:
        print("This version lacks", name, error)

model = keras.Model(inputs, list(outputs.values()))
for layer in model.layers:
    least, most = (1e-6, 1e-5) if layer.name == "tiny_epsilon" else (0.2, 1)
    layer.set_weights([rng.uniform(least, most, weight.shape) for weight in layer.get_weights()])
answers = model.predict(list(feed.values()), batch_size=3)

path = Path(__file__).parent / sys.argv[1]
plain_file = Path(f"{path}.h5")
model.save(str(plain_file))
Path(f"{path}.h5.gz").write_bytes(gzip.compress(plain_file.read_bytes()))
plain_file.unlink()
record = {"feed": feed, "expected": {name: answers[i] for i, name in enumerate(outputs)}}
plain = {
    side: {name: [x.dtype.name, x.shape, [float(f"{v:.7g}") for v in x.ravel()]] for name, x in tensors.items()}
    for side, tensors in record.items()
}
Path(f"{path}.json").write_text(json.dumps(plain) + "\n")
