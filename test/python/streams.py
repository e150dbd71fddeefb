"""Calls a streaming model as an app would, from what the summary says of it."""

import devices
import numpy as np
import runtimes

LOADERS = {"default": runtimes.load, "gpu": devices.Gpu, "micro": devices.Micro}


def stored(x, port):
    if "scale" not in port:
        return x
    limits = np.iinfo(port["dtype"])
    return np.clip(np.round(x / port["scale"]) + port["zeroPoint"], limits.min, limits.max).astype(port["dtype"])


def restored(y, port):
    return ((y.astype("float32") - port["zeroPoint"]) * port["scale"]).astype("float32") if "scale" in port else y


def run(path, summary, whole, runtime):
    """Gives each output's chunks joined, or its last value if it has no steps. A second run has to repeat them."""
    model, stream = LOADERS[runtime](path), summary["stream"]
    inputs, outputs = ({port["name"]: port for port in summary[side]} for side in ("inputs", "outputs"))
    sizes = {size: whole[name].shape[axis] for name in whole for axis, size in enumerate(inputs[name]["shape"])}
    whole = {name: stored(x, inputs[name]) for name, x in whole.items()}
    first = stream["inputs"][0]

    def zeros(port):
        shape = [sizes[size] if isinstance(size, str) else size for size in port["shape"]]
        return stored(np.zeros(shape, port["dtype"]), port)

    def chunk(call, name, axis, steps):
        return np.take(whole[name], range(call * steps, (call + 1) * steps), axis)

    def once():
        state, results = {link["input"]: zeros(inputs[link["input"]]) for link in summary["state"]}, []
        for call in range(whole[first["name"]].shape[first["axis"]] // first["steps"]):
            results.append(model.run(whole | {x["name"]: chunk(call, **x) for x in stream["inputs"]} | state))
            state = {link["input"]: results[-1][link["output"]] for link in summary["state"]}
        joined = {y["name"]: np.concatenate([got[y["name"]] for got in results], y["axis"]) for y in stream["outputs"]}
        return joined | {name: results[-1][name] for name in stream["soFar"]}

    got, again = once(), once()
    np.testing.assert_equal(again, got)
    return {name: restored(y, outputs[name]) for name, y in got.items()}
