"""Models that other tools have quantised, and TensorFlow's quantiser for our own SavedModels."""

from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf

SHAPE = (1, 8, 8, 3)


def samples(shape=SHAPE):
    random = np.random.default_rng(0)
    return [random.uniform(-1, 1, shape).astype("float32") for _ in range(16)]


def network(rounded=lambda x, *_: x, stored=lambda w: w):
    """A convolution with a batch normalisation, a residual depthwise one, a pool and a dense layer."""
    random = np.random.default_rng(1)

    def weights(*shape):
        return stored(tf.constant(random.normal(0, np.prod(shape[:-1]) ** -0.5, shape), tf.float32))

    gains, shifts = random.normal(0, 1, (2, 8)).astype("float32")

    @tf.function(input_signature=[tf.TensorSpec(SHAPE, name="x")])
    def call(x):
        sums = tf.nn.conv2d(rounded(x, -1, 1), weights(3, 3, 3, 8), 1, "SAME")
        first = rounded(tf.nn.relu6(sums * gains + shifts), 0, 6)
        second = rounded(tf.nn.depthwise_conv2d(first, weights(3, 3, 8, 1), [1, 1, 1, 1], "SAME"), -4.3, 3.9)
        pooled = tf.nn.max_pool2d(rounded(first + second, -4.1, 8.6), 2, 2, "VALID")
        return {"y": rounded(tf.reshape(pooled, [1, -1]) @ weights(128, 10) + np.resize(shifts, 10), -8, 8)}

    return call


def save(call, path):
    tf.saved_model.save(tf.Module(), path, signatures=call.get_concrete_function())
    return path


def trained_with_roundings(folder):
    def stored(w):
        peak = float(np.abs(tf.get_static_value(w)).max())
        return tf.quantization.fake_quant_with_min_max_args(w, -peak, peak, narrow_range=True)

    return save(network(tf.quantization.fake_quant_with_min_max_args, stored), f"{folder}/saved_model")


def by_tensorflow(saved_model, folder, integer_ends=False, shape=SHAPE):
    """It fails on any op that has no int8 kernel."""
    converter = tf.lite.TFLiteConverter.from_saved_model(saved_model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([x] for x in samples(shape))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    if integer_ends:
        converter.inference_input_type = converter.inference_output_type = tf.uint8
    path = Path(folder) / "source.tflite"
    path.write_bytes(converter.convert())
    return str(path)


def int8_tflite(folder, integer_ends=False):
    return by_tensorflow(save(network(), f"{folder}/saved_model"), folder, integer_ends)


def by_onnx_runtime(source, folder, form, weights):
    from onnxruntime import quantization

    feeds = iter({"x": x} for x in samples())
    reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda _: next(feeds, None)})()
    path = f"{folder}/source.onnx"
    types = {"activation_type": quantization.QuantType.QUInt8, "weight_type": quantization.QuantType[weights]}
    options = {"per_channel": weights == "QInt8", "reduce_range": True, "quant_format": quantization.QuantFormat[form]}
    quantization.quantize_static(source, path, reader, **types, **options)
    return path


def saturating_lstm(folder):
    """Its input's terms go far past 8, and its output's take them back."""
    import tf_keras

    x = tf_keras.Input((6, 4), batch_size=1, name="x")
    layer = tf_keras.layers.LSTM(8, return_sequences=True, name="y")
    model = tf_keras.Model(x, layer(x))
    random = np.random.default_rng(2)
    sized = zip((12, 6, 1), layer.get_weights(), strict=True)
    layer.set_weights([random.normal(0, size, w.shape) for size, w in sized])
    model.save(f"{folder}/saved_model")
    return by_tensorflow(f"{folder}/saved_model", folder, shape=(1, 6, 4))


def layer_types(path):
    """How many layers of a TFLite or Circle file take each type."""
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes())
    names = schema.BuiltinOperator
    layers = {names.CONV_2D, names.DEPTHWISE_CONV_2D, names.FULLY_CONNECTED}
    types = {code: name for name, code in vars(schema.TensorType).items() if name.isupper()}
    return Counter(
        types[graph.tensors[op.inputs[0]].type]
        for graph in model.subgraphs
        for op in graph.operators or []
        if model.operatorCodes[op.opcodeIndex].builtinCode in layers
    )
