"""ONNX's own activations and norms, and `Gemm`."""

from operands import CHANNELS, partner, pick, weights

ACTIVATIONS = {
    "HardSigmoid": {"alpha": (None, 1 / 6, 0.5, -0.3), "beta": (None, 0.5, 0.2)},
    "HardSwish": {},
    "Mish": {},
    "Gelu": {"approximate": (None, "tanh")},
    "Elu": {"alpha": (0.5, 2.0, -1.0)},
    "Selu": {"alpha": (None, 2.0), "gamma": (None, 0.5)},
    "Celu": {"alpha": (None, 0.5, 3.0)},
    "ThresholdedRelu": {"alpha": (None, -0.5, 0.0)},
    "Shrink": {"lambd": (None, 1.0), "bias": (None, 0.5)},
}


def activation(g):
    op = g.draw.choice(list(ACTIVATIONS))
    return g.op(op, pick(g), **{key: g.draw.choice(values) for key, values in ACTIVATIONS[op].items()})


def open_clip(g):
    x = pick(g)
    bound = g.draw.one_of(0, -1.5, new_scalar(g))
    return g.op("Clip", x, *g.draw.one_of([bound], [None, bound], [bound, 1]))


def new_scalar(g):
    return g.input_from([g.draw.array("float32", []) for _ in g.values])


def mean(g):
    x = pick(g)
    return g.op(g.draw.one_of("Mean", "Max", "Min"), x, partner(g, x), partner(g, x))


def gemm(g):
    transposes = {"transA": int(g.draw.chance(0.2)), "transB": g.draw.randint(0, 1)}
    inner_axis = 0 if transposes["transA"] else 1
    x = pick(g, ranks=[2], fixed=[inner_axis])
    width = g.draw.choice(CHANNELS)
    shape = [x.shape[inner_axis], width]
    w = weights(g, *(reversed(shape) if transposes["transB"] else shape), fan_in=shape[0])
    bias = g.draw.maybe(weights(g, *g.draw.one_of([width], [width], [1, width], [1], [])), 0.8)
    return g.op(
        "Gemm", x, w, bias, alpha=g.draw.maybe(0.5, 0.3), beta=g.draw.one_of(None, None, 2.0, 0.0), **transposes
    )


def layer_norm(g):
    count = g.draw.one_of(1, 1, 2)
    x = pick(g, ranks=range(2, 6), fixed=range(-count, 0))
    shape = x.shape[-count:]
    attributes = {"axis": -count, "epsilon": g.draw.maybe(1e-3)}
    if g.opset >= 23 and g.draw.chance(0.5):
        return g.op("RMSNormalization", x, weights(g, *shape), **attributes)
    return g.op("LayerNormalization", x, weights(g, *shape), g.draw.maybe(weights(g, *shape)), **attributes)


def group_norm(g):
    x = pick(g, ranks=range(3, 6), fixed=[1])
    groups = g.draw.choice([n for n in (1, 2, 3, 4) if x.shape[1] % n == 0])
    return g.op("GroupNormalization", x, weights(g, x.shape[1]), weights(g, x.shape[1]), num_groups=groups)


def along_an_axis(g):
    x = pick(g, ranks=range(1, 6))
    if g.draw.chance(0.5):
        return g.op("Hardmax", x, axis=g.draw.axis(x.rank))
    return g.op("LpNormalization", x, axis=g.draw.axis(x.rank), p=g.draw.randint(1, 2))


MOVES = {activation: 6, open_clip: 1, mean: 1, gemm: 4, layer_norm: 3, group_norm: 1, along_an_axis: 1}
