"""Two LSTM layers, for whole sequences and as their authors would rewrite them to pass the state in and out."""

import numpy as np
import onnx
import tensorflow as tf
import tf_keras

from .samples import normal, randomize

WIDTH, HIDDEN, CHUNKS, LENGTH = 80, 128, (1, 4, 16), 1008


def save_onnx(path, layers, steps):
    """As PyTorch exports it. With `steps`, the states of both layers are the inputs `h` and `c`."""
    state = f"float[2, 1, {HIDDEN}]"
    inputs, outputs = (f", {state} h, {state} c", f", {state} h_next, {state} c_next") if steps else ("", "")
    lines = ["x0 = Transpose<perm = [1, 0, 2]>(audio)"]
    for i in (0, 1):
        if steps:
            lines += [f"{name}{i} = Slice({name}, at{i}, at{i + 1}, at0)" for name in "hc"]
        first = f', "", h{i}, c{i}' if steps else ""
        lines += [
            f"y{i}, last_h{i}, last_c{i} = LSTM<hidden_size = {HIDDEN}>(x{i}, w{i}, r{i}, b{i}{first})",
            f"x{i + 1} = Squeeze(y{i}, at1)",
        ]
    lines += ["y = Transpose<perm = [1, 0, 2]>(x2)"]
    if steps:
        lines += [f"{name}_next = Concat<axis = 0>(last_{name}0, last_{name}1)" for name in "hc"]
    time, body = steps or "time", " ".join(lines)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        lstm (float[1, {time}, {WIDTH}] audio{inputs}) => (float[1, {time}, {HIDDEN}] y{outputs})
        <int64[1] at0 = {{0}}, int64[1] at1 = {{1}}, int64[1] at2 = {{2}}> {{ {body} }}""")
    for i, layer in enumerate(layers):
        # Keras orders the gates i, f, c, o, and ONNX i, o, f, c.
        w, r, b = (np.concatenate([np.split(x.T, 4)[gate] for gate in (0, 3, 1, 2)]) for x in layer.get_weights())
        weights = {f"w{i}": w, f"r{i}": r, f"b{i}": np.concatenate([b, np.zeros_like(b)])}
        model.graph.initializer.extend(onnx.numpy_helper.from_array(x[None], name) for name, x in weights.items())
    onnx.save(model, path)


def save_stepper(path, layers, steps):
    """With its steps written out, which TensorFlow's converter makes the fastest file of."""
    specs = {"audio": tf.TensorSpec([1, steps, WIDTH])}
    specs |= {f"{name}{i}": tf.TensorSpec([1, HIDDEN]) for i in (0, 1) for name in "hc"}
    module = tf.Module()
    module.cells = [layer.cell for layer in layers]

    @tf.function
    def call(audio, **state):
        rows = tf.unstack(audio, axis=1)
        for i, cell in enumerate(module.cells):
            for step in range(steps):
                rows[step], (state[f"h{i}"], state[f"c{i}"]) = cell(rows[step], [state[f"h{i}"], state[f"c{i}"]])
        return {"y": tf.stack(rows, 1), **{f"{name}_next": x for name, x in state.items()}}

    tf.saved_model.save(module, str(path), call.get_concrete_function(**specs))


def streamed_lstm(folder):
    layers = [tf_keras.layers.LSTM(HIDDEN, return_sequences=True) for _ in range(2)]
    model = randomize(tf_keras.Sequential([tf_keras.Input((None, WIDTH)), *layers]))
    audio = normal(1, LENGTH, WIDTH)
    answers = {"audio": audio, "y": model.predict_on_batch(audio)}
    save_onnx(folder / "model.onnx", layers, None)
    for steps in CHUNKS:
        save_onnx(folder / f"by_hand_{steps}.onnx", layers, steps)
        save_stepper(folder / f"by_hand_{steps}", layers, steps)
        np.savez(folder / f"{steps}.npz", chunk=steps, passes=1, **answers)
    np.savez(folder / "late.npz", chunk=CHUNKS[0], passes=100, **answers)
