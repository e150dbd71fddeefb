"""Lists, variables, control flow, calls and recurrent cells."""

from itertools import count

import numpy as np
import tensorflow as tf
from tf_saving import Draws, v1

raw = tf.raw_ops
SCATTERS = ("Update", "Add", "Sub", "Min", "Max")
in_function = tf.function(autograph=False)


def after(effect, value):
    with tf.control_dependencies([effect]):
        return tf.identity(value)


@in_function
def tensor_lists(x, n, order):
    row, floats = {"element_shape": [3]}, {"element_dtype": tf.float32}
    rows = raw.TensorListFromTensor(tensor=x, **row)
    pushed = raw.EmptyTensorList(max_num_elements=-1, **row, **floats)
    for item in (x[0], x[n]):
        pushed = raw.TensorListPushBack(input_handle=pushed, tensor=item)
    rest, top = raw.TensorListPopBack(input_handle=pushed, **row, **floats)
    reserved = raw.TensorListReserve(num_elements=n + 2, **row, **floats)
    lists = {
        "rest": rest,
        "set": raw.TensorListSetItem(input_handle=reserved, index=n, item=x[0]),
        "scatter": raw.TensorListScatter(tensor=x, indices=order, **row),
        "scatter_v2": raw.TensorListScatterV2(tensor=x, indices=order, num_elements=8, **row),
        "into": raw.TensorListScatterIntoExistingList(input_handle=rows, tensor=-x[:2], indices=order[:2]),
        "resized": raw.TensorListResize(input_handle=rows, size=2 * n),
    }
    return {name: raw.TensorListStack(input_handle=items, **row, **floats) for name, items in lists.items()} | {
        "top": top,
        "item": raw.TensorListGetItem(input_handle=lists["scatter"], index=n, **row, **floats),
        "length": raw.TensorListLength(input_handle=rows),
        "gather": raw.TensorListGather(input_handle=rows, indices=order, **row, **floats),
    }


def tensor_arrays(x, n, order):
    floats = {"dtype": tf.float32}
    rows, flow = raw.TensorArrayV3(size=n + 2, dynamic_size=True, clear_after_read=False, **floats)
    flow = raw.TensorArrayScatterV3(handle=rows, indices=order, value=x, flow_in=flow)
    flow = raw.TensorArrayWriteV3(handle=rows, index=n + 2, value=-x[0], flow_in=flow)
    return {
        "read": raw.TensorArrayReadV3(handle=rows, index=n, flow_in=flow, **floats),
        "gather": raw.TensorArrayGatherV3(handle=rows, indices=order + 1, flow_in=flow, **floats),
        "size": raw.TensorArraySizeV3(handle=rows, flow_in=flow),
    }


def uneven_lists(x):
    """Elements of different sizes need ONNX's sequences, which a model that also sets elements does not get."""
    sizes = tf.cast([1, tf.shape(x)[0] - 1], tf.int64)

    @in_function
    def as_list(x, sizes):
        parts = raw.TensorListSplit(tensor=x, element_shape=[-1, 3], lengths=sizes)
        operands = {"input_handle": parts, "element_dtype": tf.float32}
        return [
            raw.TensorListGetItem(**operands, index=1, element_shape=[-1, 3]),
            raw.TensorListConcat(**operands),
            raw.TensorListConcatV2(**operands, element_shape=[-1, 3], leading_dims=np.int64([])),
        ]

    parts, flow = raw.TensorArrayV3(size=2, dtype=tf.float32)
    flow = raw.TensorArraySplitV3(handle=parts, value=x, lengths=sizes, flow_in=flow)
    joined, lengths = raw.TensorArrayConcatV3(handle=parts, flow_in=flow, dtype=tf.float32)
    with tf.control_dependencies([joined]):
        close = raw.TensorArrayCloseV3(handle=parts)
    return {"list": as_list(x, sizes), "array": [after(close, joined), lengths]}


def changes(x, ids, order):
    """The operands of each way to change a [6, 3] variable. `Update` takes no repeats, whose order is undefined."""
    operands = {}
    for kind in SCATTERS:
        rows = order if kind == "Update" else ids
        operands[f"Scatter{kind}"] = {"indices": rows, "updates": x}
        operands[f"ScatterNd{kind}"] = {"indices": tf.stack([rows, rows % 3], 1), "updates": x[:, 0]}
    return operands | {"StridedSliceAssign": {"begin": [1], "end": [5], "strides": [2], "value": x[:2]}}


def reference_variables(x, ids, order):
    """Each call sets a variable before it changes it, so that the model has no state."""
    start = v1.get_variable("saved", initializer=Draws()(6, 3), use_resource=False) + x[0]

    def variable(declare=raw.VariableV2):
        return raw.Assign(ref=declare(shape=[6, 3], dtype=tf.float32), value=start)

    unset = raw.VariableV2(shape=[], dtype=tf.float32)
    return {op: getattr(raw, op)(ref=variable(), **operands) for op, operands in changes(x, ids, order).items()} | {
        "scalar": raw.ScatterAdd(ref=variable(), indices=ids, updates=x[0, 0]),
        "add": raw.AssignAdd(ref=variable(raw.Variable), value=start * start),
        "sub": raw.AssignSub(ref=variable(), value=start * start),
        "set": [raw.IsVariableInitialized(ref=ref) for ref in (variable(), unset)],
    }


def resource_variables(x, ids, order):
    start, numbers, floats = Draws()(6, 3) + x[0], count(), {"dtype": tf.float32}

    def declare():
        return raw.VarHandleOp(shape=[6, 3], shared_name=f"variable{next(numbers)}", **floats)

    def variable():
        handle = declare()
        return after(raw.AssignVariableOp(resource=handle, value=start), handle)

    def changed(op, **operands):
        handle, key = variable(), "ref" if "Nd" in op or "Slice" in op else "resource"
        return raw.ReadVariableOp(resource=after(getattr(raw, op)(**{key: handle}, **operands), handle), **floats)

    return {op: changed(f"Resource{op}", **operands) for op, operands in changes(x, ids, order).items()} | {
        "add": changed("AssignAddVariableOp", value=start * start),
        "sub": changed("AssignSubVariableOp", value=start * start),
        "same": changed("DisableCopyOnRead"),
        "shape": raw.VariableShape(input=variable()),
        "rows": raw.ResourceGather(resource=variable(), indices=ids, **floats),
        "items": raw.ResourceGatherNd(resource=variable(), indices=tf.stack([order, ids % 3], 1), **floats),
        "set": [raw.VarIsInitializedOp(resource=handle) for handle in (variable(), declare())],
    }


def loop_and_branches(x, n, step):
    return {
        "loop": tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, step(y)), (0, x))[1],
        "branch": tf.cond(n > 2, lambda: step(x), lambda: -x),
        "case": tf.switch_case(n - 1, [lambda: step(x), lambda: 2 * x, lambda: -x]),
    }


def functions(x, n):
    """An assertion makes all that holds it stateful."""

    def checked(y):
        return after(raw.Assert(condition=n > 0, data=[n]), tf.cos(y))

    steps = {"stateless": tf.sin, "stateful": checked}
    return {name: in_function(loop_and_branches)(x, n, step) for name, step in steps.items()}


def frames(x, n):
    def variable():
        return raw.Assign(ref=raw.VariableV2(shape=[3], dtype=tf.float32), value=x[0])

    def looped(start, step):
        return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, step(y)), (0, start), parallel_iterations=1)[1]

    on_false, on_true = raw.RefSwitch(data=variable(), pred=n > 2)
    sides = [raw.AssignSub(ref=on_false, value=x[1]), raw.AssignAdd(ref=on_true, value=x[2])]
    with tf.control_dependencies([x]):
        effects = tf.group(raw.ControlTrigger(), raw.PrintV2(input=""))
    return loop_and_branches(x, n, tf.sin) | {
        "carried": looped(variable(), lambda ref: raw.RefIdentity(input=ref)),
        "merged": raw.RefMerge(inputs=sides)[0],
        "printed": after(effects, raw.Print(input=x, data=[n], first_n=0)),
        "both": raw.IdentityN(input=[n, -x]),
        "default": x * raw.PlaceholderWithDefault(input=2.5, shape=[]),
    }


@in_function
def block_cells(steps, h, c):
    draw = Draws()
    lstm = {"w": draw(7, 16), "b": draw(16), "wci": draw(4), "wcf": draw(4), "wco": draw(4), "use_peephole": True}
    gru = {"w_ru": draw(7, 8), "w_c": draw(7, 4), "b_ru": draw(8), "b_c": draw(4)}
    whole = {"x": steps, "seq_len_max": tf.shape(steps, tf.int64)[0], "h_prev": h, "cs_prev": c, **lstm}
    return {
        "block": raw.BlockLSTM(**whole),
        "block_v2": raw.BlockLSTMV2(**whole),
        "lstm": raw.LSTMBlockCell(x=steps[0], h_prev=h, cs_prev=c, **lstm),
        "gru": raw.GRUBlockCell(x=steps[0], h_prev=h, **gru),
    }


def lstm_weights():
    """For each of the gates i, f, c and o: the input kernel, the recurrent kernel and two biases."""
    draw = Draws()
    return draw(4, 4, 3, scale=0.5), draw(4, 4, 4, scale=0.5), draw(2, 4, 4, scale=0.5)


@in_function
def cudnn(steps, h, c, lengths):
    kernels, recurrent, biases = lstm_weights()
    sizes = {"num_layers": 1, "num_units": 4, "input_size": 3}
    canonical = {"weights": [*kernels, *recurrent], "biases": [*biases[0], *biases[1]], **sizes}
    first, second = raw.CudnnRNNCanonicalToParams(**canonical), raw.CudnnRNNCanonicalToParamsV2(**canonical)
    inputs = {"input": steps, "input_h": h[None], "input_c": c[None], "is_training": False}
    return {
        "v1": raw.CudnnRNN(**inputs, params=first)[:3],
        "v2": raw.CudnnRNNV2(**inputs, params=second)[:3],
        "v3": raw.CudnnRNNV3(**inputs, params=second, sequence_lengths=lengths)[:3],
    }


def cudnn_on_cpu(steps, h, c, lengths):
    kernels, recurrent, biases = lstm_weights()
    weights = {"w": np.concatenate([kernels, recurrent], 2).reshape(16, 7).T, "b": biases.sum(0).ravel()}
    peepholes, time = dict.fromkeys(("wci", "wcf", "wco"), tf.zeros(4)), tf.shape(steps, tf.int64)[0]
    cells, y = raw.BlockLSTMV2(seq_len_max=time, x=steps, h_prev=h, cs_prev=c, **weights, **peepholes)[1::5]
    ends = tf.stack([lengths - 1, tf.range(tf.size(lengths))], 1)
    mask = tf.transpose(tf.sequence_mask(lengths, dtype=tf.float32))[..., None]
    whole = [y, y[-1:], cells[-1:]]
    return {"v1": whole, "v2": whole, "v3": [y * mask, tf.gather_nd(y, ends)[None], tf.gather_nd(cells, ends)[None]]}
