"""TensorFlow programs with control flow, lists and state, and the kinds of files that hold them."""

import numpy as np
import tensorflow as tf
from tf_saving import Draws, freeze, record, save_function, save_session, spec, tf1_session, v1


def counted_feeds():
    draw = Draws()
    return [{"x": draw(rows, 3), "n": np.array(n, np.int32)} for rows, n in ((4, 3), (1, 1), (2, 2), (5, 6))]


COUNTED = {"x": spec(None, 3), "n": spec(dtype=tf.int32)}


def control_flow(x, n, weight):
    """Builds While and If nodes in TF2, and frames and Switches in TF1."""

    def outer(i, total):
        def inner(j, y):
            return j + 1, tf.cond(tf.equal((i + j) % 2, 0), lambda: tf.tanh(y @ weight), lambda: y * 0.5 + x)

        return i + 1, total + tf.while_loop(lambda j, _: j <= i, inner, (0, total))[1]

    def power():
        return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.sin(y @ weight)), (0, x))[1]

    def pair():
        shared = tf.exp(x)
        return shared + 1, tf.cond(n > 4, lambda: shared, lambda: tf.cond(n > 2, lambda: -x, power))

    first, second = tf.cond(n > 1, pair, lambda: (x, tf.ones_like(x)))
    again = n > 2
    return {
        "nested": tf.while_loop(lambda i, _: i < n, outer, (0, x))[1],
        "first": first,
        "second": second,
        "twice": tf.cond(again, lambda: 2 * x, lambda: x) * tf.cond(again, lambda: first, lambda: second),
        "case": tf.switch_case(n - 2, [lambda: x + 1, lambda: x @ weight, lambda: -x]),
        "swapped": tf.while_loop(lambda i, *_: i < n, lambda i, a, b: (i + 1, b, a), (0, x, -x))[1],
        "capped": tf.while_loop(lambda y: tf.reduce_max(y) < 50, lambda y: [2 * y], [tf.abs(x)], maximum_iterations=n)[
            0
        ],
        "never": tf.while_loop(lambda i, _: i < n - 9, lambda i, y: (i + 1, y + 1), (0, x))[1],
        "longer": tf.while_loop(
            lambda i, _: i < n,
            lambda i, y: (i + 1, tf.concat([y, 2 * y[-1:]], 0)),
            (0, x),
            (tf.TensorShape([]), tf.TensorShape([None, 3])),
        )[1],
    }


def lists(x, n, weight):
    """Builds TensorLists in TF2, and TensorArrayV3 in TF1."""

    def fill(array, count, item):
        return tf.while_loop(lambda i, _: i < count, lambda i, a: (i + 1, item(i, a)), (0, array))[1]

    def array(size=0, **options):
        return tf.TensorArray(tf.float32, size, clear_after_read=False, **options)

    def scaled(i):
        return x * tf.cast(i + 1, tf.float32)

    def sometimes(i, a):
        return tf.cond(tf.equal(i % 2, 0), lambda: a.write(a.size(), scaled(i)), lambda: a)

    grown = fill(array(dynamic_size=True), n, lambda i, a: a.write(i, scaled(i)))
    rows = array(tf.shape(x)[0]).unstack(x)
    seeded = array(n + 1).write(0, x)
    return {
        "grown": grown.stack(),
        "joined": grown.concat(),
        "size": grown.size(),
        "picked": grown.gather([n - 1, 0]),
        "last_row": rows.read(rows.size() - 1),
        "backwards": fill(array(n), n, lambda i, a: a.write(n - 1 - i, scaled(i))).stack(),
        "unfinished": fill(array(n + 2, element_shape=[3]), n, lambda i, a: a.write(i, scaled(i)[0])).stack(),
        "recurrence": fill(seeded, n, lambda i, a: a.write(i + 1, tf.tanh(a.read(i) @ weight))).stack(),
        "sometimes": fill(array(dynamic_size=True, element_shape=[None, 3]), n, sometimes).stack(),
        "scattered": array(3).scatter([2, 0, 1], tf.transpose(x)).stack(),
        "split": array(3).split(tf.transpose(x), [1, 1, 1]).read(1),
        "mapped": tf.map_fn(lambda row: tf.map_fn(lambda item: item * row, row), x),
        "scanned": tf.scan(lambda total, row: 0.5 * total + row, x, reverse=True),
        "folded": tf.foldl(lambda total, row: tf.tanh(total) * row, x),
    }


PROGRAMS = {"control_flow": control_flow, "lists": lists}


def tf2_program(path, name):
    weight = tf.Variable(Draws()(3, 3))
    return save_function(path, lambda x, n: PROGRAMS[name](x, n, weight), COUNTED, counted_feeds())


def tf1_program(path, name, use_resource=False):
    with tf1_session() as session:
        x, n = v1.placeholder(tf.float32, (None, 3), "x"), v1.placeholder(tf.int32, (), "n")
        outputs = PROGRAMS[name](x, n, v1.get_variable("weight", (3, 3), use_resource=use_resource))
        samples = save_session(path, session, [x, n], outputs, counted_feeds())
        if not use_resource:
            freeze(path, session, outputs)
        return samples


def raw_lists(path):
    """The list ops that TensorArray does not use."""
    raw, floats = tf.raw_ops, {"element_dtype": tf.float32}

    def serve(x, n):
        def stack(items):
            return raw.TensorListStack(input_handle=items, element_shape=-1, **floats)

        def push(i, items):
            return i + 1, raw.TensorListPushBack(input_handle=items, tensor=x + tf.cast(i, tf.float32))

        def choose(i, items):
            shifted = x * tf.cast(i + 1, tf.float32)
            return i + 1, raw.TensorListPushBack(input_handle=items, tensor=shifted[shifted > 0])

        empty = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, **floats)
        pushed = tf.while_loop(lambda i, _: i <= n, push, (0, empty))[1]
        chosen = tf.while_loop(lambda i, _: i <= n, choose, (0, empty))[1]
        rest, top = raw.TensorListPopBack(input_handle=pushed, element_shape=-1, **floats)
        rows = raw.TensorListFromTensor(tensor=x, element_shape=[3])
        return {
            "rest": stack(rest),
            "chosen": stack(raw.TensorListPopBack(input_handle=chosen, element_shape=-1, **floats)[0]),
            "top": top,
            "resized": stack(raw.TensorListResize(input_handle=rows, size=n)),
            "spread": stack(raw.TensorListScatterV2(tensor=x[:1], indices=[n], element_shape=[3], num_elements=8)),
            "reaching": stack(raw.TensorListScatter(tensor=x[:1], indices=[n], element_shape=[3])),
            "lengths": raw.TensorListConcat(input_handle=pushed, **floats)[1],
        }

    return save_function(path, serve, COUNTED, counted_feeds())


def assignments(path):
    """Variables that a call assigns: directly, in a nested call, in a branch and in a loop. One is never read."""
    draw = Draws()
    calls, total = tf.Variable(5, name="calls"), tf.Variable(draw(3), name="total")
    memory, scale = tf.Variable(draw(4, 3), name="memory"), tf.Variable(draw(3), name="scale")
    unread = tf.Variable(0.0, name="unread")

    @tf.function
    def count():
        return calls.assign_add(1)

    def serve(x, n):
        before = total + 0
        unread.assign_add(1.0)
        for i in tf.range(n):
            total.assign_sub(x[0] * scale * tf.cast(i, tf.float32))
        if count() % 2 == 0:
            memory.scatter_nd_update([[n % 4]], x[:1])
            memory.scatter_add(tf.IndexedSlices(x[:1], [1]))
        else:
            memory[0].assign(total)
        return {"before": before, "after": total + 0, "rows": tf.gather(memory, [1, 0]), "count": calls + 0}

    return save_function(path, serve, COUNTED, counted_feeds())


def tf1_assignments(path):
    with tf1_session() as session:
        x, n = v1.placeholder(tf.float32, (None, 3), "x"), v1.placeholder(tf.int32, (), "n")
        total = v1.get_variable("total", (3,), use_resource=False)
        y = tf.cond(
            n > 1, lambda: tf.identity(v1.assign_add(total, x[0])), lambda: tf.identity(v1.assign(total, -x[0]))
        )
        return save_session(path, session, [x, n], {"y": 2 * y}, counted_feeds())


def partitioned(path):
    """Variables in slices, and a checkpoint in several shards."""
    with tf1_session() as session:
        x = v1.placeholder(tf.float32, (None, 3), "x")
        rows = v1.get_variable("rows", (3, 200), partitioner=v1.fixed_size_partitioner(2), use_resource=False)
        columns = v1.get_variable("columns", (200, 150), partitioner=v1.fixed_size_partitioner(3, axis=1))
        y = tf.matmul(tf.matmul(x, rows), columns)
        return save_session(path, session, [x], {"y": y}, [{"x": Draws()(2, 3)}], sharded=True)


def sharded(path):
    draw, module = Draws(), tf.Module()
    module.weights = [tf.Variable(draw(3, 40)), tf.Variable(draw(40, 30)), tf.Variable(["a", "", "é" * 200])]
    serve = tf.function(
        lambda x: {"y": x @ module.weights[0] @ module.weights[1]}, [tf.TensorSpec((None, 3), name="x")]
    )
    policy = tf.train.experimental.MaxShardSizePolicy(2000)
    tf.saved_model.save(module, path, serve, tf.saved_model.SaveOptions(experimental_sharding_callback=policy))
    return record(serve, [{"x": draw(2, 3)}])


def choices(path):
    """Two meta graphs, the second with two signatures. One signature also has an output with no translation."""
    with tf1_session() as session:
        x = v1.placeholder(tf.float32, (None, 3), "x")
        weight = v1.get_variable("weight", initializer=Draws()(3, 3))
        hidden = tf.matmul(x, weight, name="hidden")
        outputs = {"y": tf.multiply(hidden, v1.placeholder_with_default(2.0, (), "scale"), "y")}
        outputs["negated"] = tf.negative(x, "negated")
        blocked = {"roots": tf.linalg.sqrtm(hidden, "roots"), "noise": tf.raw_ops.Timestamp(name="clock")}
        session.run(weight.initializer)

        def signature(results):
            return v1.saved_model.predict_signature_def({"x": x}, results)

        builder = v1.saved_model.Builder(path)
        builder.add_meta_graph_and_variables(session, ["train"], {"only": signature(outputs | blocked)})
        builder.add_meta_graph(["serve", "gpu"], {name: signature({name: y}) for name, y in outputs.items()})
        builder.save()
        feed = Draws()(2, 3)
        return [{"inputs": {"x": feed}, "outputs": session.run(outputs | {"hidden": hidden}, {x: feed})}]


def constants(path):
    """Each way that a TensorProto lists its elements."""
    with tf1_session() as session:
        x = v1.placeholder(tf.float32, (3,), "x")
        names = "float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool complex64"
        outputs = {}
        for name in names.split():
            for form, values in {"packed": [1, 0, 7], "repeated": [3], "padded": [0, 5]}.items():
                array = np.array(values).astype(tf.as_dtype(name).as_numpy_dtype)
                value = v1.constant(array * (1 - 2j) if name == "complex64" else array, name, (3,))
                real = tf.math.imag(value) if name == "complex64" else tf.cast(value, tf.float32)
                outputs[f"{name}_{form}"] = x * real
        return save_session(path, session, [x], outputs, [{"x": Draws()(3)}])


def decoders(path):
    """Loops as people write them with autograph: they end early, feed their own output back, and attend."""
    draw = Draws()
    table, mix, head = tf.Variable(draw(7, 3)), tf.Variable(draw(6, 3)), tf.Variable(draw(3, 7))

    def attend(query, keys):
        return tf.nn.softmax(query @ tf.transpose(keys)) @ keys

    def logits(tokens, x):
        embedded = tf.gather(table, tokens)
        return tf.tanh(tf.concat([embedded[:, -1], attend(tf.reduce_mean(embedded, 1), x)], 1) @ mix) @ head

    def from_array(x, n):
        tokens = tf.TensorArray(tf.int64, 0, dynamic_size=True).write(0, tf.constant([1], tf.int64))
        for i in tf.range(n):
            best = tf.argmax(logits(tf.transpose(tokens.stack()), x), -1)
            tokens = tokens.write(i + 1, best)
            if best == 4:
                break
        return tf.transpose(tokens.stack())

    def with_cache(x, n):
        cache, state = tf.zeros((0, 3)), x[:1]
        for i in tf.range(n):
            tf.autograph.experimental.set_loop_options(shape_invariants=[(cache, tf.TensorShape([None, 3]))])
            if i > 0:
                state = state + attend(state, cache) * cache[-1]
            cache = tf.concat([cache, tf.tanh(state)], 0)
        return cache

    def beams(x, n):
        tokens, scores = tf.ones((1, 1), tf.int32), tf.zeros(1)
        for _ in tf.range(n):
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(tokens, tf.TensorShape([None, None])), (scores, tf.TensorShape([None]))]
            )
            totals = scores[:, None] + tf.nn.log_softmax(logits(tokens, x))
            scores, best = tf.math.top_k(tf.reshape(totals, [-1]), 3)
            tokens = tf.concat([tf.gather(tokens, best // 7), best[:, None] % 7], 1)
        return tokens

    def reading_back(x):
        rows = tf.TensorArray(tf.float32, tf.shape(x)[0], clear_after_read=False)
        for i in tf.range(tf.shape(x)[0]):
            row = x[i, None] * tf.ones((tf.shape(x)[0], 1))
            rows = rows.write(i, row)
            if i > 0:
                rows = rows.write(i, row + 0.5 * rows.read(i - 1))
        return rows.stack()

    def filtered(x):
        kept = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[3])
        for row in x:
            if row[0] < 0.3:
                continue
            kept = kept.write(kept.size(), row)
        return kept.stack()

    def prefixes(x, n):
        parts = tf.TensorArray(tf.float32, n, infer_shape=False, element_shape=[None, 3])
        for i in tf.range(n):
            parts = parts.write(i, x[: i + 1])
        return parts.concat()

    def selected(x, n):
        """The size of the elements is found only when the model runs."""
        rows = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        for i in tf.range(n):
            x = 1.5 * x
            rows = rows.write(n - 1 - i, x[x > 0])
        return rows.stack()

    def serve(x, n):
        results = {f.__name__: f(x, n) for f in (from_array, with_cache, beams, prefixes, selected)}
        return results | {f.__name__: f(x) for f in (reading_back, filtered)}

    return save_function(path, serve, COUNTED, counted_feeds())
