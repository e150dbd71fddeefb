"""Builds each family of cases into one graph, and records what TensorFlow computes from it."""

import re
from pathlib import Path

import numpy as np
import tensorflow as tf

from . import arithmetic, media, movement, networks
from .inputs import SIZES, Inputs

v1 = tf.compat.v1


def family_named(name):
    return next(getattr(module, name) for module in (arithmetic, movement, networks, media) if hasattr(module, name))


def build(name, wanted=""):
    """The graph, its inputs, and the output and the oracle of each case whose label matches `wanted`."""
    with tf.Graph().as_default() as graph:
        inputs, outputs, oracles = Inputs(), {}, {}
        for label, case in family_named(name)(inputs):
            if not re.search(wanted, label):
                continue
            pairs = [case] if name == "channels_first" else [(tensor, tensor) for tensor in tf.nest.flatten(case)]
            for number, (tensor, oracle) in enumerate(pairs):
                output = tf.identity(tensor, re.sub(r"\W+", "_", f"case {label} {number}"))
                outputs[output.op.name], oracles[output.op.name] = output, oracle
    needed = v1.graph_util.extract_sub_graph(graph.as_graph_def(), list(outputs))
    return graph, needed, inputs, outputs, oracles


def feeds_for(inputs, needed):
    names = {node.name for node in needed.node}
    return [{name: x for name, x in inputs.feed(sizes).items() if name in names} for sizes in SIZES]


def save(name, folder):
    graph, needed, inputs, _, oracles = build(name)
    path = Path(folder, "graph.pb")
    path.write_bytes(needed.SerializeToString())
    feeds = feeds_for(inputs, needed)
    # Without the optimiser each op runs its own kernel, and ops that have none are never placed.
    options = {"place_pruned_graph": True, "rewrite_options": {"disable_meta_optimizer": True}}
    with v1.Session(graph=graph, config=v1.ConfigProto(graph_options=options)) as session:
        results = [session.run(oracles, {f"{name}:0": x for name, x in feed.items()}) for feed in feeds]
    expected = [{name: np.asarray(x) for name, x in result.items()} for result in results]
    return {"path": path, "feeds": feeds, "expected": expected}


def ops_in(names):
    return sorted({node.op for name in names for node in build(name)[1].node})
