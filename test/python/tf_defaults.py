"""Copies of a graph whose attributes at their defaults are all written out, or all left out."""

import shutil
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import op_def_registry


def set_defaults(graph, written):
    for node in [*graph.node, *(node for function in graph.library.function for node in function.node_def)]:
        definition = op_def_registry.get(node.op)
        for attribute in definition.attr if definition else []:
            if not attribute.HasField("default_value"):
                continue
            if written and attribute.name not in node.attr:
                node.attr[attribute.name].CopyFrom(attribute.default_value)
            if not written and node.attr.get(attribute.name) == attribute.default_value:
                del node.attr[attribute.name]


def copy(path, folder, written):
    """A SavedModel loses its list of op definitions too, so that the reader cannot learn the defaults from it."""
    source, target = Path(path), Path(folder, Path(path).name)
    if source.is_file():
        graph = tf.compat.v1.GraphDef.FromString(source.read_bytes())
        set_defaults(graph, written)
        target.write_bytes(graph.SerializeToString())
        return target
    shutil.copytree(source, target)
    model = saved_model_pb2.SavedModel.FromString((source / "saved_model.pb").read_bytes())
    for meta in model.meta_graphs:
        set_defaults(meta.graph_def, written)
        meta.meta_info_def.ClearField("stripped_op_list")
    (target / "saved_model.pb").write_bytes(model.SerializeToString())
    return target


def attributes_of(ops):
    """For each attribute of each op: whether it gives the type or the number of an input."""

    def describe(definition):
        of_inputs = {
            name for arg in definition.input_arg for name in (arg.type_attr, arg.number_attr, arg.type_list_attr)
        }
        return {attribute.name: attribute.name in of_inputs for attribute in definition.attr}

    return {op: describe(op_def_registry.get(op)) for op in ops}
