"""Saves a case of this package as a SavedModel, with TensorFlow's answers and the ops that it holds.

A case takes the inputs that its parameters name. It is a TensorFlow 1 graph, or a function that such a graph calls.
"""

import inspect

import numpy as np
import tensorflow as tf
from tensorflow.python.saved_model.loader_impl import parse_saved_model
from tf_saving import Draws, tf1_session, v1

from . import features, programs


def serialised(**columns):
    example = tf.train.Example()
    for name, values in columns.items():
        feature = example.features.feature[name]
        (feature.float_list if values.dtype == np.float32 else feature.int64_list).value.extend(values[values != -1])
    return example.SerializeToString()


def inputs_of(ids, order, lengths):
    """`ids` are sorted, with repeats and gaps. `order` is a permutation of the rows."""
    draw, rows, batch = Draws(), len(ids), len(lengths)
    x, tags = draw(rows, 3), np.where(np.arange(2) < np.array(order)[:, None], np.arange(2 * rows).reshape(-1, 2), -1)
    return {
        "x": x,
        "n": np.array(rows - 2, np.int32),
        "ids": np.int32(ids),
        "order": np.int32(order),
        "keys": np.int64([7, -3, 2**40, 0, 5, 11][:rows]),
        "steps": draw(max(lengths), batch, 3),
        "h": draw(batch, 4),
        "c": draw(batch, 4),
        "lengths": np.int32(lengths),
        "tags": tags,
        "row": x[-1],
        "row_tags": np.int64(ids),
        "examples": np.array([serialised(x=a, tags=b) for a, b in zip(x, tags, strict=True)], object),
        "example": np.array(serialised(row=x[-1], row_tags=np.int64(ids)), object),
    }


FEEDS = [inputs_of([0, 2, 2], [2, 0, 1], [2, 1]), inputs_of([1, 1, 1, 2, 5, 5], [3, 5, 0, 1, 4, 2], [5, 2, 4])]
CASES = vars(programs) | vars(features)
# What gives the answers where TensorFlow cannot run the case itself on a CPU.
STAND_INS = {"cudnn": programs.cudnn_on_cpu, "old_dense_table": features.dense_table}
# The inputs of the converted model, where they are not the source's.
CONVERTED_INPUTS = {"parsing": ["x", "tags", "row", "row_tags"]}


def build(case, folder):
    """The case's placeholders and outputs by name. A size is dynamic if it differs between the feeds."""

    def placeholder(name):
        first, second = (feed[name] for feed in FEEDS)
        shape = [a if a == b else None for a, b in zip(first.shape, second.shape, strict=True)]
        return v1.placeholder(tf.as_dtype(first.dtype), shape, name)

    names = inspect.signature(case).parameters
    inputs = {name: placeholder(name) for name in names if name != "folder"}
    results = case(**inputs, **({"folder": folder} if "folder" in names else {}))
    return inputs, {
        f"{name}_{index}": tf.identity(value)
        for name, result in results.items()
        for index, value in enumerate(tf.nest.flatten(result))
    }


def needed_ops(path):
    """The ops of the nodes that loading the model and calling it depend on, in the graph and in its functions."""
    meta = parse_saved_model(path).meta_graphs[0]
    library = {function.signature.name: function for function in meta.graph_def.library.function}

    def walk(nodes, roots):
        unseen, pending = {node.name: node for node in nodes}, list(roots)
        while pending:
            if node := unseen.pop(pending.pop().lstrip("^").split(":")[0], None):
                yield node.op
                pending += node.input
                for attribute in node.attr.values():
                    for called in (library[f.name] for f in (attribute.func, *attribute.list.func) if f.name):
                        yield from walk(called.node_def, [*called.ret.values(), *called.control_ret.values()])

    outputs = [tensor.name for signature in meta.signature_def.values() for tensor in signature.outputs.values()]
    setup = [meta.saver_def.restore_op_name, *meta.collection_def["saved_model_main_op"].node_list.value]
    return sorted(set(walk(meta.graph_def.node, outputs + setup)))


def save(name, folder):
    def answers(session, inputs, outputs):
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        runs = [session.run(outputs, {value: feed[key] for key, value in inputs.items()}) for feed in FEEDS]
        return [{key: np.asarray(value) for key, value in run.items()} for run in runs]

    if name in STAND_INS:
        with tf1_session() as session:
            expected = answers(session, *build(STAND_INS[name], folder))
    path = f"{folder}/saved_model"
    with tf1_session() as session:
        inputs, outputs = build(CASES[name], folder)
        if name not in STAND_INS:
            expected = answers(session, inputs, outputs)
        v1.saved_model.simple_save(session, path, inputs, outputs, v1.tables_initializer())
    feeds = [{key: feed[key] for key in CONVERTED_INPUTS.get(name, inputs)} for feed in FEEDS]
    return {"path": path, "feeds": feeds, "expected": expected, "ops": needed_ops(path)}


def failure_of(name, folder):
    """Why TensorFlow cannot run a case that has a stand-in, or None if it can."""
    with tf1_session() as session:
        inputs, outputs = build(CASES[name], folder)
        try:
            session.run(v1.tables_initializer())
            session.run(outputs, {value: FEEDS[0][key] for key, value in inputs.items()})
        except tf.errors.OpError as error:
            return error.message
    return None
