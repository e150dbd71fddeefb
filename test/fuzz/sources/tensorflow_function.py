"""Programs as `tf.function`s in a SavedModel, with TensorFlow's eager kernels as their oracle."""

import shutil

import numpy as np
import tensorflow as tf
from program import Body, Invalid, Program, Step, output_name

from .tensorflow_ops import call

# A float constant with this many elements is a variable, as a trained weight is.
SMALLEST_VARIABLE = 200
REJECTIONS = (tf.errors.OpError, ValueError, TypeError, IndexError, NotImplementedError)

tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def run_op(step: Step, operands: list, _opset: int) -> list[np.ndarray]:
    try:
        results = call(step, [None if x is None else tf.constant(x) for x in operands])
    except REJECTIONS as error:
        raise Invalid("the source's runtime turns it down") from error
    return [np.asarray(y) for y in results]


def write(program: Program, path: str) -> list:
    names = [output_name(index) for index in range(len(program.main.results))]
    module = tf.Module()
    weights = {name: x for name, x in program.constants.items() if x.dtype.kind == "f" and x.size >= SMALLEST_VARIABLE}
    module.weights = {name: tf.Variable(x) for name, x in weights.items()}

    def function(**inputs):
        constants = {name: tf.convert_to_tensor(x) for name, x in (program.constants | module.weights).items()}
        arguments = [inputs[name] for name in program.main.parameters]
        return dict(zip(names, Tracer(program).call(program.main, arguments, constants), strict=True))

    specs = {name: input_spec(program, name) for name in program.main.parameters}
    try:
        traced = tf.function(function, autograph=False).get_concrete_function(**specs)
        answers = [traced(**{name: tf.constant(x) for name, x in feed.items()}) for feed in program.feeds]
        shutil.rmtree(path, ignore_errors=True)
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, path, signatures=traced, options=options)
    except REJECTIONS as error:
        raise Invalid("TensorFlow cannot trace, run or save it") from error
    return [[np.asarray(answer[name]) for name in names] for answer in answers]


def input_spec(program: Program, name: str) -> tf.TensorSpec:
    shape = [size if isinstance(size, int) else None for size in program.input_shape(name)]
    return tf.TensorSpec(shape, program.types[name][0], name)


class Tracer:
    def __init__(self, program: Program):
        self.types = program.types

    def call(self, body: Body, arguments, outer: dict) -> list[tf.Tensor]:
        values = outer | dict(zip(body.parameters, arguments, strict=True))
        for step in body.steps:
            operands = [values[name] if name else None for name in step.operands]
            if step.bodies:
                trace = {"If": self.branch, "Loop": self.loop, "Scan": self.scan}[step.op]
                results = trace(step, operands, values)
            else:
                results = call(step, operands)
            values.update(zip(step.results, results, strict=True))
        return [values[name] for name in body.results]

    def branch(self, step, operands, outer):
        then, otherwise = step.bodies
        results = tf.cond(operands[0], lambda: self.call(then, [], outer), lambda: self.call(otherwise, [], outer))
        return tf.nest.flatten(results)

    def loop(self, step, operands, outer):
        count, condition, *carried = operands

        def iterate(index, state):
            again, *results = self.call(step.bodies[0], [tf.cast(index, tf.int64), *state], outer)
            return again, index, results

        return self.repeat(step, count if count is None else tf.cast(count, tf.int32), condition, carried, iterate)

    def scan(self, step, operands, outer):
        carried = operands[: step.attributes["carried"]]
        sliced = [tf.experimental.numpy.moveaxis(x, step.attributes["axis"], 0) for x in operands[len(carried) :]]
        count = tf.shape(sliced[0])[0]
        lists = [tf.TensorArray(x.dtype, count, element_shape=x.shape[1:]).unstack(x) for x in sliced]

        def iterate(index, state):
            position = count - 1 - index if step.attributes["reverse"] else index
            return True, position, self.call(step.bodies[0], [*state, *(rows.read(position) for rows in lists)], outer)

        return self.repeat(step, count, None, carried, iterate)

    def repeat(self, step, count, condition, carried, iterate):
        """`iterate` gives whether to go on, where its rows belong, and the body's results."""
        is_counted = condition is None
        size = tf.maximum(count, 0) if is_counted else 0
        dtypes = [self.types[name][0] for name in step.results[len(carried) :]]
        lists = [tf.TensorArray(dtype, size, dynamic_size=not is_counted) for dtype in dtypes]
        shapes = [
            tf.TensorShape([None] * x.shape.rank) if step.attributes.get("reshapes") else x.shape for x in carried
        ]

        def goes_on(index, going, *_):
            if is_counted:
                return index < count
            return going if count is None else going & (index < count)

        def body(index, going, state, lists):
            again, position, results = iterate(index, state)
            state = [tf.ensure_shape(x, shape) for x, shape in zip(results, shapes, strict=False)]
            lists = [rows.write(position, row) for rows, row in zip(lists, results[len(state) :], strict=True)]
            return index + 1, going if is_counted else again, state, lists

        start = (0, True if is_counted else condition, carried, lists)
        invariants = (tf.TensorShape([]), tf.TensorShape([]), shapes, [tf.TensorShape(None)] * len(lists))
        _, _, state, lists = tf.while_loop(goes_on, body, start, invariants)
        return [*state, *(rows.stack() for rows in lists)]
