"""Whole models, for what is not a matter of one layer. Each function takes the Keras module."""

import tensorflow as tf
from keras_cases.layers import is_keras3


def sequential(keras):
    L = keras.layers
    return keras.Sequential([L.Dense(4, input_shape=(None, 3)), L.SimpleRNN(3), L.Dense(2)])


def trained(keras):
    """Built by its first batch, and saved with its optimizer's state."""
    model = keras.Sequential([keras.layers.Dense(3, "relu"), keras.layers.BatchNormalization(), keras.layers.Dense(1)])
    model.compile("adam", "mse", run_eagerly=True)
    model.train_on_batch(tf.ones((2, 4)), tf.ones((2, 1)))
    return model


def dicts(keras):
    L = keras.layers
    second, first = keras.Input((3,), name="second"), keras.Input((2,), name="first")
    joined = L.Concatenate()([first, second])
    return keras.Model(
        {"z": second, "a": first}, {"y": L.Dense(2, name="left")(joined), "x": L.Dense(1, name="right")(joined)}
    )


def stateful(keras):
    L = keras.layers
    x = keras.Input((None, 3), batch_size=2, name="x")
    y = L.LSTM(4, stateful=True, return_sequences=True, name="memory")(x)
    y = L.Bidirectional(L.GRU(2, stateful=True, return_sequences=True), name="both")(y)
    return keras.Model(x, L.SimpleRNN(2, stateful=True, name="y")(y))


def mixed_precision(keras):
    L = keras.layers
    x = keras.Input((5, 3), name="x")
    half = L.Dense(4, "tanh", dtype="mixed_float16", name="half")(L.Conv1D(4, 2, dtype="mixed_bfloat16")(x))
    return keras.Model(x, [half, L.Dense(2, dtype="float32", name="full")(half)])


def other_precisions(keras):
    x = keras.Input((3,), dtype="float16", name="x")
    y = keras.layers.Dense(4, use_bias=False, dtype="float16")(x)
    if is_keras3(keras):
        y = keras.layers.Dense(4, use_bias=False, dtype="bfloat16")(y)
    return keras.Model(x, keras.layers.Dense(2, use_bias=False, dtype="float64")(y))


def graph_nodes(keras):
    """Up to TensorFlow 2.3, an operation on a Keras tensor became a TensorFlowOpLayer."""
    from tf_keras.src.engine.base_layer import TensorFlowOpLayer

    def node(op, inputs, constants, **attr):
        names = [f"in{i}" for i in range(len(inputs) + len(constants))]
        definition = {"name": op, "op": op, "input": names, "attr": {"T": {"type": "DT_FLOAT"}, **attr}}
        return TensorFlowOpLayer(definition, op, constants)(inputs)

    x = keras.Input((3, 4), name="x")
    y = node("Sub", [node("Relu6", [node("AddV2", [x], {1: 3.0})], {})], {0: [1.0, 2.0, 3.0, 4.0]})
    y = node("ConcatV2", [x, y], {2: 1}, N={"i": "2"})
    return keras.Model(x, node("Mean", [y], {1: [1]}, keep_dims={"b": True}))


def lstm_and_gru(keras, on_gpu):
    from tf_keras.src.layers.rnn.cudnn_gru import CuDNNGRU
    from tf_keras.src.layers.rnn.cudnn_lstm import CuDNNLSTM

    L = keras.layers
    LSTM, GRU = (CuDNNLSTM, CuDNNGRU) if on_gpu else (L.LSTM, L.GRU)
    x = keras.Input((None, 3), name="x")
    y = L.Bidirectional(LSTM(4, return_sequences=True))(x)
    return keras.Model(x, GRU(5, go_backwards=True, name="y")(y))


def with_code(keras):
    class Twice(keras.layers.Layer):
        def call(self, x):
            return 2 * x

    L = keras.layers
    x = keras.Input((3,), name="x")
    inner = keras.Sequential([keras.Input((3,)), L.Dense(3), Twice(name="twice")], name="inner")
    hidden = L.Dense(3, name="hidden")(x)
    return keras.Model(x, inner(L.Lambda(lambda x: x + 1, name="plus_one")(hidden)))


def subclassed(keras):
    class Network(keras.Model):
        def call(self, x):
            return x

    model = Network()
    model(tf.ones((1, 2)))
    return model


def random_outputs(keras):
    x = keras.Input((3,), name="x")
    return keras.Model(x, keras.layers.Dropout(0.5, name="sampling")(x, training=True))


def small(keras):
    L = keras.layers
    ids, image = keras.Input((None,), dtype="int32", name="ids"), keras.Input((4, 4, 1), name="image")
    text = L.Bidirectional(L.LSTM(2))(L.Embedding(5, 2, mask_zero=True)(ids))
    tower = keras.Sequential(
        [keras.Input((4, 4, 1)), L.Conv2D(2, 2), L.BatchNormalization(), L.MaxPooling2D(), L.Flatten()]
    )
    return keras.Model([ids, image], L.Dense(2, name="y")(L.Concatenate()([text, tower(image) * 2])))
