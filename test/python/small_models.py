"""Small models in every source format, for the tests of the commands and for the recipes in the manual."""

import shutil
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf_keras
from onnx import helper, numpy_helper

v1 = tf.compat.v1


def weights(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def convlstm(path):
    frames = keras.Input((None, 6, 6, 1), name="frames")
    features = keras.layers.ConvLSTM2D(3, 3, padding="same", return_sequences=True)(frames)
    keras.Model(frames, keras.layers.Conv3D(1, 3, padding="same", name="next")(features)).save(path)


def ranker(path):
    """Feature columns: a vocabulary, buckets and a hashed id."""
    fc = tf.feature_column
    columns = [
        fc.embedding_column(fc.categorical_column_with_vocabulary_list("item", [7, -3, 2**40], dtype=tf.int64), 2),
        fc.bucketized_column(fc.numeric_column("price"), [10.0, 25.5, 900.0]),
        fc.embedding_column(fc.categorical_column_with_hash_bucket("user", 20, tf.int64), 2),
    ]
    dtypes = {"item": "int64", "price": "float32", "user": "int64"}
    inputs = {name: tf_keras.Input((1,), dtype=dtype, name=name) for name, dtype in dtypes.items()}
    score = tf_keras.layers.Dense(1, name="score")(tf_keras.layers.DenseFeatures(columns)(inputs))
    tf_keras.Model(inputs, score).save(path)


def stream(path):
    frame = tf_keras.Input(batch_shape=(1, 1, 4), name="frame")
    memory = tf_keras.layers.GRU(5, stateful=True, name="memory")(frame)
    tf_keras.Model(frame, tf_keras.layers.Dense(2, name="level")(memory)).save(path)


def image_model():
    image = tf_keras.Input((6, 5, 3), name="image")
    features = tf_keras.layers.Conv2D(2, 3, activation="relu", bias_initializer="uniform", name="features")(image)
    total = tf_keras.layers.GlobalAveragePooling2D(name="total")(features)
    return tf_keras.Model(image, [features, total])


def image_tflite(path, quantised=False):
    converter = tf.lite.TFLiteConverter.from_keras_model(image_model())
    if quantised:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([weights(1, 6, 5, 3, seed=seed)] for seed in range(8))
        converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(path).write_bytes(converter.convert())


def session_model(path, frozen):
    """y = relu(scale * conv(x)), where `scale` is a placeholder with the default 2."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, None, None, 3], "x")
        scale = v1.placeholder_with_default(2.0, [], "scale")
        kernel = (tf.constant if frozen else v1.Variable)(weights(3, 3, 3, 2), name="kernel")
        tf.nn.relu(scale * tf.nn.conv2d(x, kernel, 1, "SAME", name="conv"), "y")
        if frozen:
            Path(path).write_bytes(graph.as_graph_def().SerializeToString())
        else:
            session.run(v1.global_variables_initializer())
            v1.train.Saver().save(session, path.removesuffix(".meta"), write_state=False)


def session_answer(x, scale):
    return tf.nn.relu(scale * tf.nn.conv2d(x, weights(3, 3, 3, 2), 1, "SAME")).numpy()


def words(path):
    """A table that is filled from an asset file."""
    vocabulary = Path(path).with_suffix(".txt")
    vocabulary.write_text("ferry\nquay\n東京\n")
    module = tf.Module()
    whole, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, whole, tf.int64, number)
    module.table, module.rows = tf.lookup.StaticHashTable(lines, 3), tf.Variable(weights(4, 2))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "word")])
    def serve(word):
        return {"vector": tf.gather(module.rows, module.table.lookup(word))}

    tf.saved_model.save(module, path, serve)
    vocabulary.unlink()


def tagger(path):
    """An ONNX model of ids and lengths, with its weights in a side file."""
    tensors = {"table": weights(300, 4), "w": weights(1, 12, 4, seed=1) / 2, "r": weights(1, 12, 3, seed=2) / 2}
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["vectors"], "/embed/Gather"),
        helper.make_node("LSTM", ["vectors", "w", "r", "", "lengths"], ["steps"], "/encode/LSTM", hidden_size=3),
        helper.make_node("Softmax", ["steps"], ["tags"], "/head/Softmax"),
    ]
    inputs = [
        helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["time", "batch"]),
        helper.make_tensor_value_info("lengths", onnx.TensorProto.INT32, ["batch"]),
    ]
    output = helper.make_tensor_value_info("tags", onnx.TensorProto.FLOAT, ["time", 1, "batch", 3])
    constants = [numpy_helper.from_array(array, name) for name, array in tensors.items()]
    graph = helper.make_graph(nodes, "tagger", inputs, [output], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path, save_as_external_data=True, location="tagger.data")


def classifier(path):
    """An ONNX model with the channels first, as PyTorch exports one."""
    tensors = {"kernel": weights(8, 3, 3, 3) / 4, "head": weights(8, 5, seed=1)}
    nodes = [
        helper.make_node("Conv", ["image", "kernel"], ["features"], pads=[1, 1, 1, 1]),
        helper.make_node("Relu", ["features"], ["active"]),
        helper.make_node("ReduceMean", ["active"], ["pooled"], axes=[2, 3], keepdims=0),
        helper.make_node("MatMul", ["pooled", "head"], ["logits"]),
    ]
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, 16, 16])
    logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", 5])
    constants = [numpy_helper.from_array(array, name) for name, array in tensors.items()]
    graph = helper.make_graph(nodes, "classifier", [image], [logits], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def denoiser(path):
    """A convolution that looks ahead, a GRU and a transposed convolution."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        denoiser (float[batch, 1, time] noisy) => (float[batch, 1, time] clean) <int64[1] direction = {1}> {
            encoded = Conv<strides = [2], pads = [1, 1]>(noisy, down)
            steps = Transpose<perm = [2, 0, 1]>(encoded)
            y = GRU<hidden_size = 4>(steps, w, r)
            rows = Squeeze(y, direction)
            remembered = Transpose<perm = [1, 2, 0]>(rows)
            clean = ConvTranspose<strides = [2], pads = [1, 1]>(remembered, up)
        }""")
    shapes = {"down": (4, 1, 4), "w": (1, 12, 4), "r": (1, 12, 4), "up": (4, 1, 4)}
    model.graph.initializer.extend(numpy_helper.from_array(weights(*x) / 2, name) for name, x in shapes.items())
    onnx.save(model, path)


def arrays(path):
    """The ways in which NumPy stores an array."""
    counts = np.arange(6).reshape(2, 3)
    np.savez_compressed(
        path,
        **{
            "plain": counts.astype(np.float32),
            "fortran": np.asfortranarray(counts),
            "big/endian": counts.astype(">i2"),
            "half": np.float16(1.5),
            "flags": counts > 2,
            "text": np.array(["東京", ""]),
            "bytes": np.array(["São".encode(), b"x"]),
        },
    )


def read_arrays(path):
    return dict(np.load(path))


MODELS = {
    "lstm.onnx": lambda path: shutil.copy(Path(__file__).parents[2] / "examples/lstm.onnx", path),
    "tagger.onnx": tagger,
    "classifier.onnx": classifier,
    "images.npz": lambda path: np.savez(path, image=weights(48, 3, 16, 16)),
    "denoiser.onnx": denoiser,
    "convlstm.keras": convlstm,
    "convlstm": lambda path: shutil.unpack_archive(f"{path}.keras", path, "zip"),
    "ranker": ranker,
    "stream": stream,
    "words": words,
    "image": lambda path: image_model().save(path),
    "image.h5": lambda path: image_model().save(path),
    "image.tflite": image_tflite,
    "image-int8.tflite": lambda path: image_tflite(path, quantised=True),
    "frozen.pb": lambda path: session_model(path, frozen=True),
    "session.ckpt.meta": lambda path: session_model(path, frozen=False),
    "arrays.npz": arrays,
}


def make(folder):
    for name, save in MODELS.items():
        keras.utils.set_random_seed(0)
        tf_keras.utils.set_random_seed(0)
        save(str(Path(folder, name)))
