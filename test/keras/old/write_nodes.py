"""Saves an `.h5` file of TensorFlowOpLayers, as TensorFlow wrote up to 2.3, and its answers.

    python write_nodes.py NAME

It writes NAME.h5.gz and NAME.json beside itself.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

L = tf.keras.layers
x, ids = L.Input((None, 4), name="x"), L.Input((None,), dtype="int32", name="ids")
present, steps = tf.not_equal(ids, 0), tf.shape(x)[1]
cases = {
    "sliced": x[:, 1:, ::-2] + x[:, -1, None, :2],
    "masked": x * tf.cast(present, tf.float32)[..., None],
    "picked": tf.boolean_mask(x, present),
    "prefix": tf.sequence_mask(tf.reduce_sum(tf.cast(present, tf.int32), 1), steps, tf.float32),
    "causal": tf.where(
        tf.linalg.band_part(tf.ones((steps, steps)), -1, 0) > 0, tf.matmul(x, x, transpose_b=True), -9.0
    ),
    "stacked": tf.stack(tf.split(tf.pad(x, [[0, 0], [1, 0], [0, 2]]), 2, -1), 1),
    "summed": tf.einsum("btc,bsc->bts", x, tf.nn.l2_normalize(x, -1)),
    "hot": tf.one_hot(tf.argmax(x, -1), 4),
}
model = tf.keras.Model([x, ids], [L.Activation("linear", name=name)(y) for name, y in cases.items()])
feed = {
    "x": np.random.RandomState(1).normal(size=(2, 3, 4)).astype("float32"),
    "ids": np.array([[3, 0, 0], [1, 2, 0]], "int32"),
}
answers = model([tf.constant(value) for value in feed.values()])

path = Path(__file__).parent / sys.argv[1]
plain_file = Path(f"{path}.h5")
model.save(str(plain_file))
Path(f"{path}.h5.gz").write_bytes(gzip.compress(plain_file.read_bytes()))
plain_file.unlink()
record = {"feed": feed, "expected": {name: answers[i].numpy() for i, name in enumerate(cases)}}
plain = {
    side: {name: [x.dtype.name, x.shape, x.ravel().tolist()] for name, x in tensors.items()}
    for side, tensors in record.items()
}
Path(f"{path}.json").write_text(json.dumps(plain) + "\n")
