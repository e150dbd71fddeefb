"""Whole models through TensorFlow's converter. Each function gives the file's content, and feeds for it."""

import tempfile

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers
from tf_saving import Draws, spec


def convert(source, **settings):
    """`source` is a Keras model, or a module and its signatures."""
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, keras.Model):
            converter = tf.lite.TFLiteConverter.from_concrete_functions([serving(source)], source)
        else:
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(source[0], folder, source[1], options)
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        for name, value in settings.items():
            setattr(converter.target_spec if name.startswith("supported") else converter, name, value)
        return converter.convert()


def serving(model):
    return tf.function(lambda x: {"y": model(x)}).get_concrete_function(spec(*model.input_shape))


def from_function(function, specs, tracked=None, **settings):
    module = tf.Module()
    module.tracked = tracked
    return convert((module, tf.function(function).get_concrete_function(*specs)), **settings)


def feeds(*shapes):
    draw = Draws()
    return [{"x": draw(*shape)} for shape in shapes]


def sequential(shape, *stack):
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input(batch_shape=shape), *stack])
    model.set_weights([w + Draws()(*w.shape, scale=0.05) for w in model.get_weights()])
    return model


def classifier(**settings):
    model = sequential(
        (None, 8, 8, 3),
        layers.Conv2D(16, 3, 2, "same", activation="relu"),
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, activation=tf.nn.relu6),
        layers.Conv2DTranspose(16, 2, 2),
        layers.Conv2D(8, 3),
        layers.MaxPool2D(),
        layers.Flatten(),
        layers.Dense(32, "tanh"),
        layers.Dense(4),
    )
    return convert(model, **settings), feeds((1, 8, 8, 3), (3, 8, 8, 3))


OPTIMISED = {"optimizations": [tf.lite.Optimize.DEFAULT]}
CALIBRATED = OPTIMISED | {"representative_dataset": lambda: ([feed["x"]] for feed in feeds(*[(1, 8, 8, 3)] * 30))}


def outlying_buffers():
    """The layout of files past 2 GB, with the weights behind the FlatBuffer."""
    return classifier(_experimental_use_buffer_offset=True)


def float16():
    return classifier(**OPTIMISED, supported_types=[tf.float16])


def dynamic_range():
    return classifier(**OPTIMISED)


def int8():
    return classifier(**CALIBRATED)


def int16():
    wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
    return classifier(**CALIBRATED, supported_ops=[wide])


def embedding():
    rows = tf.constant(Draws()(300, 8))
    content = from_function(lambda x: {"y": tf.gather(rows, x)}, [spec(None, dtype=tf.int32)], **OPTIMISED)
    return content, [{"x": np.array([7, 299, 0], np.int32)}]


def bytes_throughout():
    content, floats = classifier(**CALIBRATED, inference_input_type=tf.uint8, inference_output_type=tf.uint8)
    return content, [{"x": np.clip(feed["x"] * 30 + 128, 0, 255).astype(np.uint8)} for feed in floats]


def pruned():
    model = sequential((1, 4, 4, 8), layers.Conv2D(16, 1), layers.Flatten(), layers.Dense(16), layers.Dense(8))
    random = np.random.default_rng(0)
    for layer, block in zip([model.layers[0], *model.layers[2:]], (1, 4, 1), strict=True):
        kernel, bias = layer.get_weights()
        kept = random.random((*kernel.shape[:-2], kernel.shape[-2] // block, kernel.shape[-1])) < 0.2
        layer.set_weights([kernel * kept.repeat(block, -2), bias])
    return convert(model, optimizations=[tf.lite.Optimize.EXPERIMENTAL_SPARSITY]), feeds((1, 4, 4, 8))


def fused_lstm():
    model = sequential((2, 5, 3), layers.Bidirectional(layers.LSTM(4, return_sequences=True)), layers.LSTM(6))
    return from_function(lambda x: {"y": model(x)}, [spec(2, 5, 3)], model.variables), feeds(*[(2, 5, 3)] * 3)


def looped_gru():
    return convert(sequential((2, 5, 3), layers.GRU(4, return_sequences=True))), feeds(*[(2, 5, 3)] * 2)


def control_flow():
    def run(x):
        def step(i, y, rows):
            y = tf.cond(tf.reduce_sum(y) > 0, lambda: y - 1.0, lambda: tf.tanh(y) + x)
            return i + 1, y, tf.concat([rows, y], 0)

        shapes = (tf.TensorShape([]), x.shape, x.shape)
        _, y, rows = tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, (0, x, x), shape_invariants=shapes)
        return {"y": y, "rows": rows}

    return from_function(run, [spec(None, 3)]), feeds((2, 3), (5, 3), (1, 3))


def variables():
    total, calls = tf.Variable(tf.zeros([2, 3]), name="total"), tf.Variable(0, name="calls")
    scale = tf.Variable([1.0, 2.0, 3.0])

    def run(x):
        for _ in tf.range(calls.assign_add(1)):
            if x[0, 0] > 0:
                total.assign_add(x * scale)
        return {"y": total + x}

    return from_function(run, [spec(2, 3)], [total, calls, scale]), feeds(*[(2, 3)] * 5)


def table():
    words = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["a", "bé"], tf.constant([4, 7], tf.int64)), -1
    )
    content = from_function(lambda x: {"y": words[x], "size": words.size()}, [spec(None, dtype=tf.string)], words)
    return content, [{"x": np.array([b"b", "bé".encode(), b"a"])}]


def leftovers():
    """Builtins that the cases of TensorFlow's ops only give beside ops that are none."""

    def run(x):
        spectrum = tf.signal.stft(tf.reshape(x, [1, -1]), 8, 4)
        results = [
            *tf.unique(tf.cast(tf.reshape(x, [-1]), tf.int32)),
            tf.raw_ops.MatrixDiag(diagonal=x),
            tf.raw_ops.MatrixSetDiag(input=x, diagonal=x[0]),
            tf.transpose(tf.reverse(x, [1])),
            tf.shape(x),
            tf.abs(spectrum * spectrum),
        ]
        return {f"y{i}": y for i, y in enumerate(results)}

    return from_function(run, [spec(4, 4)]), feeds((4, 4), (4, 4))


def two_signatures():
    module = tf.Module()
    module.first, module.second = (tf.function(f, [spec(2)]) for f in (lambda x: {"y": x + 1}, lambda x: {"z": x * 3}))
    return convert((module, {"add": module.first, "multiply": module.second})), feeds((2,))


FLEX = {"supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]}


def flex():
    def run(x):
        return {"y": tf.cond(tf.math.erf(x)[0] > 0, lambda: tf.math.cumprod(x), lambda: tf.roll(x, 1, 0))}

    return from_function(run, [spec(None)], **FLEX), feeds([3], [4], [2], [5])


def flex_recurrent():
    stack = [layers.Bidirectional(layers.LSTM(4, return_sequences=True)), layers.GRU(3)]
    model = sequential((None, None, 3), layers.Masking(), *stack)
    return convert(model, **FLEX, _experimental_lower_tensor_list_ops=False), feeds([1, 4, 3], [3, 7, 3])


def flex_unknown():
    return from_function(
        lambda x: {"y": tf.linalg.inv(tf.linalg.diag(x)) + tf.strings.to_number(tf.as_string(x)), "z": tf.nn.relu(x)},
        [spec(2)],
        **FLEX,
    )


def custom():
    return from_function(lambda x: {"y": tf.math.erf(x)}, [spec(2)], allow_custom_ops=True)


def unranked():
    return from_function(lambda x: {"y": tf.maximum(x, [0.0, 1.0])}, [tf.TensorSpec(None)])
