"""Saves a `.keras` file with several layers of each class, and what the installed Keras 2.12 or later answers.

    python write_archive.py NAME

It writes NAME.keras and NAME.json beside itself.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

keras = tf.keras
L = keras.layers
rng = np.random.RandomState(1)
x, text = L.Input((5, 3), name="x"), L.Input((1,), dtype="string", name="text")
shared, inner_input = L.Dense(3), L.Input((5, 3))
# Keras 2.12 cannot load a layer that two models share.
middle = L.Dense(3) if tf.__version__.startswith("2.12") else shared
inner = keras.Model(inner_input, L.Dense(3)(middle(L.Dense(3)(inner_input))))
chain = keras.Sequential([L.Dense(3, input_shape=(5, 3)), L.Dense(3), L.Dense(3)])
y = inner(chain(shared(shared(L.Dense(3)(x))) * 0.1)) * 0.1
y = L.RNN([L.GRUCell(2), L.GRUCell(2), L.GRUCell(3)])(L.Bidirectional(L.LSTM(2, return_sequences=True))(y))
words = [L.TextVectorization(name="ids"), L.TextVectorization(output_mode="tf_idf", name="weighted")]
words[0].adapt(["a b b", "c"])
words[1].adapt(["c a", "c d"])
model = keras.Model([x, text], [L.Dense(2, name="y")(L.Dense(2)(y)), *(layer(text) for layer in words)])
for weight in model.trainable_weights:
    weight.assign(rng.uniform(-1, 1, weight.shape))

feed = {"x": rng.normal(size=(2, 5, 3)).astype("float32"), "text": np.array([["A b, c"], ["d d"]])}
path = Path(__file__).parent / sys.argv[1]
model.save(f"{path}.keras", save_format="keras_v3")
record = {"feed": feed, "expected": dict(zip(model.output_names, model.predict(feed), strict=True))}
plain = {
    side: {
        name: ["string" if x.dtype.kind == "U" else x.dtype.name, x.shape, x.ravel().tolist()]
        for name, x in tensors.items()
    }
    for side, tensors in record.items()
}
Path(f"{path}.json").write_text(json.dumps(plain) + "\n")
