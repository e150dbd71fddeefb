"""Recurrent layers as Keras 2, Keras 3 and TensorFlow 1 build them. Each model holds several, side by side."""

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras.src.layers.rnn import gru as keras_gru
from tf_keras.src.layers.rnn import legacy_cells as rnn_cell
from tf_keras.src.layers.rnn import lstm as keras_lstm
from tf_saving import Draws, freeze, record, save_function, save_session, spec, tf1_session, v1

KERAS = {2: tf_keras, 3: keras}


def randomize(*layers):
    """Fresh biases are zeros, which would hide a mistake."""
    draw = Draws()
    for weight in (weight for layer in layers for weight in layer.trainable_weights):
        weight.assign(draw(*weight.shape, scale=0.4))


def save_layers(path, layers, call, specs, feeds):
    """`call(name, layer, **inputs)` runs one layer. Its results are named `name`, `name_1`..."""

    def serve(**inputs):
        return {
            f"{name}_{index}" if index else name: value
            for name, layer in layers.items()
            for index, value in enumerate(tf.nest.flatten(call(name, layer, **inputs)))
        }

    serve(**{name: tf.constant(value) for name, value in feeds[0].items()})
    randomize(*layers.values())
    return save_function(path, serve, specs, feeds)


def sequences(*frame):
    draw = Draws()
    return [{"x": draw(batch, time, *frame)} for batch, time in ((2, 5), (1, 1), (3, 7))]


def plain(path, version):
    nn, every = KERAS[version].layers, {"return_sequences": True, "return_state": True}
    layers = {
        "lstm": nn.LSTM(4, **every),
        "lstm_last": nn.LSTM(5, use_bias=False),
        "lstm_backwards": nn.LSTM(3, go_backwards=True, **every),
        "lstm_hard": nn.LSTM(4, activation="relu", recurrent_activation="hard_sigmoid", return_sequences=True),
        "lstm_by_gate": nn.LSTM(4, recurrent_dropout=0.1, implementation=1, return_sequences=True),
        "lstm_both": nn.Bidirectional(nn.LSTM(2, **every)),
        "gru": nn.GRU(4, **every),
        "gru_before": nn.GRU(5, reset_after=False, **every),
        "gru_backwards": nn.GRU(3, go_backwards=True),
        "gru_both": nn.Bidirectional(nn.GRU(2, return_sequences=True), merge_mode="sum"),
        "rnn": nn.SimpleRNN(4, **every),
        "rnn_relu": nn.SimpleRNN(3, activation="relu", go_backwards=True, return_sequences=True),
    }
    return save_layers(path, layers, lambda _, layer, x: layer(x), {"x": spec(None, None, 3)}, sequences(3))


def given_states(path, version):
    nn, draw = KERAS[version].layers, Draws()
    layers = {"lstm": nn.LSTM(4, return_state=True), "gru": nn.GRU(4, return_sequences=True)}
    specs = {"x": spec(None, None, 3), "h": spec(None, 4), "c": spec(None, 4)}
    feeds = [feed | {"h": draw(len(feed["x"]), 4), "c": draw(len(feed["x"]), 4)} for feed in sequences(3)]

    def call(name, layer, x, h, c):
        return layer(x, initial_state=[h, c] if name == "lstm" else [h])

    return save_layers(path, layers, call, specs, feeds)


def masked_feeds(*frame):
    """Padding after, before, inside, nowhere and everywhere."""
    masks = [[[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1, 0, 0, 1, 0], [1, 1, 1, 1, 1], [0, 0, 0, 0, 0]], [[0, 1]]]
    draw = Draws()
    return [{"x": draw(*np.shape(mask), *frame), "mask": np.array(mask, bool)} for mask in masks]


def masked(path, version):
    nn, every = KERAS[version].layers, {"return_sequences": True, "return_state": True}
    layers = {
        "lstm": nn.LSTM(4, **every),
        "lstm_last": nn.LSTM(3, go_backwards=True),
        "lstm_both": nn.Bidirectional(nn.LSTM(2, **every)),
        "gru_zeros": nn.GRU(4, zero_output_for_mask=True, **every),
        "gru_before": nn.GRU(3, reset_after=False, go_backwards=True, return_sequences=True),
        "rnn": nn.SimpleRNN(4, **every),
    }
    specs = {"x": spec(None, None, 3), "mask": spec(None, None, dtype=tf.bool)}
    return save_layers(path, layers, lambda _, layer, x, mask: layer(x, mask=mask), specs, masked_feeds(3))


def custom_cells(path, version):
    """A stack of cells, a cell that no runtime has, and an unrolled one."""
    nn = KERAS[version].layers
    layers = {
        "stacked": nn.RNN([nn.LSTMCell(4), nn.GRUCell(3)], return_sequences=True),
        "softsign": nn.GRU(3, activation="softsign"),
        "swish": nn.LSTM(3, activation="swish", recurrent_activation="softsign"),
        "unrolled": nn.GRU(3, unroll=True, return_sequences=True),
    }
    draw = Draws()
    feeds = [{"x": draw(batch, 4, 3)} for batch in (1, 3)]
    return save_layers(path, layers, lambda _, layer, x: layer(x), {"x": spec(None, 4, 3)}, feeds)


def convolutional(path, version, rank):
    nn, frame = KERAS[version].layers, (*(7, 6, 5)[:rank], 2)
    conv_lstm, every = getattr(nn, f"ConvLSTM{rank}D"), {"return_sequences": True, "return_state": True}
    layers = {
        "same": conv_lstm(3, 3, padding="same", **every),
        "strided": conv_lstm(2, (2, 3, 2)[:rank], strides=2, go_backwards=True, use_bias=False),
    }
    # TensorFlow has no dilated 3-D convolution on a CPU.
    if rank < 3:
        layers["dilated"] = conv_lstm(2, 2, dilation_rate=2, padding="same", return_sequences=True)
    if rank == 2:
        layers["both"] = nn.Bidirectional(conv_lstm(2, 3, strides=2, padding="same", return_sequences=True))
        layers["stacked"] = KERAS[version].Sequential([conv_lstm(3, 2, return_sequences=True), conv_lstm(2, 3)])
    # Keras 3 cannot run channels first on a CPU; Keras 2 transposes around each convolution.
    if version == 2:
        layers["first"] = conv_lstm(2, 2, padding="same", data_format="channels_first", return_sequences=True)
    return save_layers(path, layers, lambda _, layer, x: layer(x), {"x": spec(None, None, *frame)}, sequences(*frame))


def masked_convolutional(path, version):
    layers = {"y": KERAS[version].layers.ConvLSTM2D(2, 3, padding="same", return_sequences=True)}
    specs = {"x": spec(None, None, 4, 4, 1), "mask": spec(None, None, dtype=tf.bool)}
    return save_layers(path, layers, lambda _, layer, x, mask: layer(x, mask=mask), specs, masked_feeds(4, 4, 1))


def stateful(path, version):
    """Saved by Keras itself, unlike the others."""
    library, draw = KERAS[version], Draws()
    x = library.Input((None, 3), batch_size=2, name="x")
    y = library.layers.LSTM(4, stateful=True, return_sequences=True)(x)
    model = library.Model(x, library.layers.GRU(3, stateful=True, name="y")(y))
    randomize(model)
    if version == 2:
        model.save(path)
    else:
        model.export(path, verbose=False)
    loaded = tf.saved_model.load(path)
    return record(loaded.signatures["serving_default"], [{"x": draw(2, time, 3)} for time in (4, 1, 3)])


def dynamic_rnn(path, with_lengths):
    with tf1_session() as session:
        x, lengths = v1.placeholder(tf.float32, (None, None, 3), "x"), v1.placeholder(tf.int32, (None,), "lengths")
        options = {"dtype": tf.float32, "sequence_length": lengths if with_lengths else None}
        cells = {
            "basic": rnn_cell.BasicLSTMCell(4),
            "lstm": rnn_cell.LSTMCell(3, forget_bias=0.5),
            "gru": rnn_cell.GRUCell(4),
            "rnn": rnn_cell.BasicRNNCell(3),
        }
        results = {name: v1.nn.dynamic_rnn(cell, x, scope=f"{name}_cell", **options) for name, cell in cells.items()}
        stack = [rnn_cell.LSTMCell(3, use_peepholes=True), rnn_cell.GRUCell(2)]
        results["stack"] = v1.nn.dynamic_rnn(rnn_cell.MultiRNNCell(stack), x, scope="stack", **options)
        results["both"] = v1.nn.bidirectional_dynamic_rnn(rnn_cell.GRUCell(2), rnn_cell.GRUCell(2), x, **options)
        outputs = {f"{name}{i}": v for name, result in results.items() for i, v in enumerate(tf.nest.flatten(result))}
        feeds = sequences(3)
        if with_lengths:
            feeds = [f | {"lengths": np.int32(n)} for f, n in zip(feeds, ([5, 2], [1], [0, 4, 6]), strict=True)]
        samples = save_session(path, session, [x, lengths] if with_lengths else [x], outputs, feeds)
        freeze(path, session, outputs)
        return samples


def trained_rnn(path):
    """Peepholes, clipping, a projection and stacked cells, in a graph that also holds its gradients and optimizer."""
    with tf1_session() as session:
        x, lengths = v1.placeholder(tf.float32, (None, 4, 3), "x"), v1.placeholder(tf.int32, (None,), "lengths")
        fancy = rnn_cell.LSTMCell(4, use_peepholes=True, cell_clip=0.3, num_proj=2)
        cell = rnn_cell.MultiRNNCell([fancy, rnn_cell.GRUCell(3)])
        y, _ = v1.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)
        steps, _ = v1.nn.static_rnn(rnn_cell.GRUCell(3), tf.unstack(x, axis=1), None, tf.float32, lengths, "static")
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y * v1.placeholder(tf.float32, name="labels")))
        draw = Draws()
        feeds = [{"x": draw(len(n), 4, 3), "lengths": np.int32(n)} for n in ([4, 1, 2], [2])]
        return save_session(path, session, [x, lengths], {"y": y, "steps": tf.stack(steps)}, feeds)


def block_cells(path):
    draw, raw = Draws(), tf.raw_ops
    weights = {"w": draw(7, 16, scale=0.5), "b": draw(16), "wci": draw(4), "wcf": draw(4), "wco": draw(4)}
    gru = {"w_ru": draw(7, 8, scale=0.5), "w_c": draw(7, 4, scale=0.5), "b_ru": draw(8), "b_c": draw(4)}

    def serve(x, h, c, steps):
        lstm = {"h_prev": h, "cs_prev": c, **weights}
        whole = {"x": x, "seq_len_max": tf.shape(x, tf.int64)[0], **lstm}
        results = {
            "block": raw.BlockLSTM(**whole, cell_clip=-1)[1::5],
            "peephole": raw.BlockLSTM(**whole, use_peephole=True, cell_clip=0.5, forget_bias=0.3),
            "ends": [rows[-1] for rows in raw.BlockLSTM(**whole, use_peephole=True, cell_clip=-1)[1::5]],
            "v2": raw.BlockLSTMV2(**whole)[6],
            "short": raw.BlockLSTMV2(**whole | {"seq_len_max": steps})[1::5],
            "cell": raw.LSTMBlockCell(x=x[0], **lstm),
            "peephole_cell": raw.LSTMBlockCell(x=x[0], **lstm, use_peephole=True, cell_clip=0.4),
            "gru": raw.GRUBlockCell(x=x[0], h_prev=h, **gru),
        }
        return {f"{name}{i}": v for name, result in results.items() for i, v in enumerate(tf.nest.flatten(result))}

    specs = {"x": spec(None, None, 3), "h": spec(None, 4), "c": spec(None, 4), "steps": spec(dtype=tf.int64)}
    feeds = [
        {"x": draw(time, batch, 3), "h": draw(batch, 4), "c": 3 * draw(batch, 4), "steps": np.array(steps, np.int64)}
        for time, batch, steps in ((5, 2, 3), (1, 3, 1))
    ]
    return save_function(path, serve, specs, feeds)


def cudnn(path):
    """CudnnRNN has no CPU kernel, so the answers come from Keras's CPU code on the same weights."""
    draw = Draws()
    lstm = [draw(3, 16, scale=0.5), draw(4, 16, scale=0.5), draw(16)]
    gru = [draw(3, 12, scale=0.5), draw(4, 12, scale=0.5), draw(2, 12)]
    # Two layers, each with two directions: kernel, recurrent kernel and two biases.
    deep = [[draw(size, 4, scale=0.5), draw(4, 4, scale=0.5), draw(4), draw(4)] for size in (3, 3, 8, 8)]

    def layers(x, h, c, lengths, run_lstm, run_gru):
        options = {"mask": None, "time_major": False, "go_backwards": False, "return_sequences": True}
        whole, short = options | {"sequence_lengths": None}, options | {"sequence_lengths": lengths}
        results = {
            "lstm": run_lstm(x, h, c, *map(tf.constant, lstm), **whole)[1:4],
            "short": run_lstm(x, h, c, *map(tf.constant, lstm), **short)[1:4],
            "gru": run_gru(x, h, *map(tf.constant, gru), **whole)[1:3],
        }
        return {f"{name}{i}": v for name, result in results.items() for i, v in enumerate(result)}

    def on_gpu(x, h, c, lengths):
        sizes = {"num_layers": 2, "num_units": 4, "input_size": 3}
        mode = {"rnn_mode": "rnn_relu", "direction": "bidirectional"}
        weights, biases = [w.T for part in deep for w in part[:2]], [b for part in deep for b in part[2:]]
        params = tf.raw_ops.CudnnRNNCanonicalToParams(**sizes, weights=weights, biases=biases, **mode)
        inputs = {"input": tf.transpose(x, [1, 0, 2]), "input_h": tf.stack([h, c, -h, -c]), "input_c": 0.0}
        y, last = tf.raw_ops.CudnnRNN(**inputs, params=params, is_training=False, **mode)[:2]
        results = {"deep": tf.transpose(y, [1, 0, 2]), "deep_h": last}
        return layers(x, h, c, lengths, keras_lstm.gpu_lstm, keras_gru.gpu_gru) | results

    def on_cpu(x, h, c, lengths):
        def standard(run):
            def call(*values, sequence_lengths, mask, **options):
                mask = None if sequence_lengths is None else tf.sequence_mask(sequence_lengths, x.shape[1])
                return run(*values, mask=mask, sequence_lengths=None, zero_output_for_mask=True, **options)

            return call

        y, states = x, []
        for index, ((kernel, recurrent, *biases), start) in enumerate(zip(deep, [h, c, -h, -c], strict=True)):
            layer = tf_keras.layers.SimpleRNN(4, "relu", return_sequences=True, go_backwards=index % 2 == 1)
            layer.build(y.shape)
            layer.set_weights([kernel, recurrent, sum(biases)])
            steps = layer(y, initial_state=start)
            states.append(steps[:, -1])
            if index % 2 == 0:
                forward = steps
            else:
                y = tf.concat([forward, steps[:, ::-1]], 2)
        results = {"deep": y, "deep_h": tf.stack(states)}
        return layers(x, h, c, lengths, standard(keras_lstm.standard_lstm), standard(keras_gru.standard_gru)) | results

    specs = {"x": spec(None, None, 3), "h": spec(None, 4), "c": spec(None, 4), "lengths": spec(None, dtype=tf.int32)}
    save_function(path, on_gpu, specs, [])
    feeds = [
        feed | {"h": draw(len(n), 4), "c": draw(len(n), 4), "lengths": np.int32(n)}
        for feed, n in zip(sequences(3), ([5, 2], [1], [1, 4, 7]), strict=True)
    ]
    return record(on_cpu, feeds)


def held_by_module(path):
    """A Keras 3 model saved by TensorFlow, whose restore op fills only copies of the variables. Two share a name."""
    module = tf.Module()
    module.parts = [
        keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, name="dense")], name="part") for _ in range(2)
    ]
    randomize(*module.parts)
    serve = tf.function(lambda x: {"y": module.parts[1](module.parts[0](x))}, [tf.TensorSpec((None, 3), name="x")])
    tf.saved_model.save(module, path, serve)
    return record(serve, [{"x": Draws()(2, 3)}])
