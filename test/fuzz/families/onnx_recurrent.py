"""ONNX's LSTM, GRU and RNN, with every operand and attribute."""

from builder import require
from operands import indices, new_input, pick, weights

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
# How many activations one direction names.
ACTIVATIONS = {"LSTM": 3, "GRU": 2, "RNN": 1}
SWITCHES = {"LSTM": "input_forget", "GRU": "linear_before_reset"}


def activations(g, op):
    """A gate is bounded, or the state explodes within the kernel, where no perturbation reaches."""
    names = g.draw.several(ACTIVATIONS[op], "Sigmoid", "Tanh", "Relu", "Softsign")
    return names if op == "RNN" else [g.draw.one_of("Sigmoid", "Softsign"), *names[1:]]


def layer(g):
    x = pick(g, ranks=[3], fixed=[2])
    require(all(sample.size for sample in x.samples))
    time, batch, features = x.shape
    op = g.draw.one_of("LSTM", "LSTM", "GRU", "GRU", "RNN")
    direction = g.draw.one_of("forward", "forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    units = g.draw.one_of(1, 3, 4, 8, 16)
    rows = GATES[op] * units

    def state():
        return new_input(g, "float32", [ways, batch, units]) if g.draw.chance(0.4) else None

    lengths = None
    if g.draw.chance(0.35):
        lengths = g.op("Add", indices(g, time, [batch], dtypes=("int32",)), g.draw.one_of(0, 1, 1))
    operands = [
        weights(g, ways, rows, features, fan_in=features),
        weights(g, ways, rows, units, fan_in=units),
        g.draw.maybe(weights(g, ways, 2 * rows), 0.8),
        lengths,
        state(),
    ]
    if op == "LSTM":
        operands += [state(), g.draw.maybe(weights(g, ways, 3 * units), 0.2)]
    attributes = {"hidden_size": units, "direction": direction, "clip": g.draw.maybe(1.5, 0.15)}
    if op in SWITCHES:
        attributes[SWITCHES[op]] = g.draw.maybe(1, 0.5 if op == "GRU" else 0.1)
    if g.draw.chance(0.15):
        attributes["activations"] = activations(g, op) * ways
    results = g.ops(3 if op == "LSTM" else 2, op, x, *operands, **attributes)
    if ways == 1 and g.draw.chance(0.6):
        results[0] = g.op("Squeeze", results[0], axes=[1])
    return [results[index] for index in reversed(g.draw.subset(len(results)))]


MOVES = {layer: 1}
