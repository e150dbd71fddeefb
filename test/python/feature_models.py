"""SavedModels with tables, feature columns and preprocessing layers. Each builder saves one, and gives feeds
with TensorFlow's answers."""

from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf_keras
from tf_saving import record

fc, v1 = tf.feature_column, tf.compat.v1
rng = np.random.default_rng(4)
WIDE_KEYS = [7, -3, 2**40, 2**53 + 1, -(2**63), 2**63 - 1]
WORDS = ["Oslo", "São Paulo", "東京", "oslo", " a b "]


def draw(pool, *shape, dtype=np.int64):
    return np.array(pool, dtype)[rng.integers(0, len(pool), shape)]


def ids(*shape):
    return draw([*WIDE_KEYS, 2**53, 0, 1, 2, 3, 4, 5, 999, -1, -1, -1, -1, -1], *shape)


def words(*shape):
    return draw([*WORDS, "", "", "Lima", "a b"], *shape, dtype=object)


def numbers(*shape):
    return draw(
        [-1.5, 0, -0.0, 0.1, np.nextafter(np.float32(0.1), 0), 2, 9, np.inf, -np.inf, np.nan], *shape, dtype="f4"
    )


def save(folder, function, feeds, *tracked):
    """Saves `function(inputs)` with a signature in which every dimension that differs between the feeds is dynamic."""
    specs = {}
    for name, x in feeds[0].items():
        shape = [size if all(feed[name].shape[i] == size for feed in feeds) else None for i, size in enumerate(x.shape)]
        specs[name] = tf.TensorSpec(shape, tf.as_dtype(x.dtype), name)
    module = tf.Module()
    module.tracked, module.serve = tracked, tf.function(function, autograph=False)
    tf.saved_model.save(module, folder, signatures=module.serve.get_concrete_function(specs))
    loaded = tf.saved_model.load(folder)
    return {
        "feeds": feeds,
        "expected": [sample["outputs"] for sample in record(loaded.signatures["serving_default"], feeds)],
    }


def static(keys, values, default, key_type, value_type):
    pairs = tf.lookup.KeyValueTensorInitializer(tf.constant(keys, key_type), tf.constant(values, value_type))
    return tf.lookup.StaticHashTable(pairs, default)


def text_file(folder, name, content: bytes) -> str:
    path = Path(folder).parent / name
    path.write_bytes(content)
    return str(path)


def numeric_tables(folder):
    lookup = tf.lookup.experimental
    columns = text_file(folder, "columns.csv", b"a,7,0.25\r\nb, -3 ,1e3\r\nc,9007199254740993,-inf,more")
    tables = {
        "dense": static([3, 1, 2, 5], [30, 10, 20, 2**60 + 1], -7, tf.int64, tf.int64),
        "sparse": static(WIDE_KEYS, [0.5, 1.5, 2.5, 3.5, 4.5, 5.5], -1.0, tf.int64, tf.float32),
        "narrow": static([2**31 - 1, -(2**31), 2], [1, 2, 3], 9, tf.int32, tf.int32),
        "mutable": lookup.MutableHashTable(tf.int64, tf.int64, -1),
        "unfilled": lookup.MutableHashTable(tf.int64, tf.float32, 0.5),
        "vectors": lookup.MutableHashTable(tf.int64, tf.float32, [-1.0, -2.0]),
        "open": lookup.DenseHashTable(tf.int64, tf.float32, [8.0, 9.0], empty_key=-50, deleted_key=-60),
        "file": tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(columns, tf.int64, 1, tf.float32, 2, delimiter=","), 0.0
        ),
    }
    tables["mutable"].insert(WIDE_KEYS, tf.range(6, dtype=tf.int64))
    for name in ("vectors", "open"):
        tables[name].insert(tf.constant(WIDE_KEYS), rng.standard_normal((6, 2), np.float32))
        tables[name].remove(tf.constant([7], tf.int64))

    @tf.function(autograph=False)
    def nested(key):
        return tf.cond(tf.size(key) > 3, lambda: tables["dense"][key], lambda: tables["mutable"][key])

    def serve(x):
        keys = {"narrow": x["small"], "open": x["key"][:, 0]}
        found = {name: table[keys.get(name, x["key"])] for name, table in tables.items()}
        return found | {
            "nested": nested(x["key"]),
            "size": tables["open"].size(),
            "own_default": tables["mutable"].lookup(x["key"], dynamic_default_values=x["key"]),
        }

    feeds = [{"key": ids(n, 2), "small": draw([2**31 - 1, -(2**31), 2, 0], n, dtype="i4")} for n in (1, 60)]
    return save(folder, serve, feeds, tables)


def buckets(folder):
    def serve(x):
        bucketize = tf.raw_ops.Bucketize
        return {
            "few": bucketize(input=x["x"], boundaries=[-1.5, 0, 0.1, 0.1, 2]),
            "many": bucketize(input=x["x"], boundaries=[-np.inf, *np.arange(-300, 300) / 100, np.inf]),
            "none": bucketize(input=x["x"], boundaries=[]),
            "integers": bucketize(input=x["n"], boundaries=[0.5, 3, 2.0**25]),
        }

    return save(folder, serve, [{"x": numbers(n, 3), "n": draw([0, 1, 3, 2**25 - 1, 2**25 - 3], n)} for n in (1, 40)])


def string_tables(folder):
    line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    vocabulary = text_file(folder, "words.txt", "\ufeffLima\r\n".encode() + "\n".join(WORDS).encode())
    pairs = text_file(folder, "pairs.tsv", "Oslo\t4\tNorge\n東京\t+12\t日本\nunread\n".encode())

    def from_file(path, key_type, key, value_type, value, default, **options):
        initializer = tf.lookup.TextFileInitializer(path, key_type, key, value_type, value, **options)
        return tf.lookup.StaticHashTable(initializer, default)

    by_word = {
        "float": static(WORDS, [0.5, 1, 2, 3, 4], -1.0, tf.string, tf.float32),
        "int32": static(WORDS, [5, 4, 3, 2, 1], 0, tf.string, tf.int32),
        "lines": from_file(vocabulary, tf.string, line, tf.int64, number, -1, value_index_offset=2),
        "column": from_file(pairs, tf.string, 0, tf.int64, 1, -1, vocab_size=2),
        "text": from_file(pairs, tf.string, 0, tf.string, 2, "?", vocab_size=2),
        "one_bucket": tf.lookup.StaticVocabularyTable(
            tf.lookup.KeyValueTensorInitializer(WORDS, tf.range(5, dtype=tf.int64)), 1
        ),
        "mutable": tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1),
    }
    by_word["mutable"].insert(WORDS, tf.range(5, dtype=tf.int64))
    by_id = {
        "inverse": from_file(vocabulary, tf.int64, number, tf.string, line, "none"),
        "names": static(WIDE_KEYS, list("abcdef"), "", tf.int64, tf.string),
    }

    def serve(x):
        return {
            name: table[x[key]] for key, tables in (("word", by_word), ("id", by_id)) for name, table in tables.items()
        }

    return save(folder, serve, [{"word": words(n), "id": ids(n)} for n in (1, 80)], by_word, by_id)


def session_tables(folder):
    """TensorFlow 1: the main op fills the static tables, the saver the mutable one; two handles share a name."""
    from tensorflow.python.ops import lookup_ops

    vocabulary = text_file(folder, "ids.txt", "".join(f"{key}\n" for key in WIDE_KEYS).encode())
    with tf.Graph().as_default(), v1.Session() as session:
        key = v1.placeholder(tf.int64, [None])
        mutable = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0, name="learned")
        session.run(mutable.insert(tf.constant([7, 2**40]), [0.5, 1.5]))
        filled, shared = (
            tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, shared_name="t") for _ in "ab"
        )
        fill = tf.raw_ops.InitializeTableV2(table_handle=filled, keys=WIDE_KEYS, values=tf.range(6, dtype=tf.int64))
        outputs = {
            "file": lookup_ops.index_table_from_file(vocabulary, num_oov_buckets=3, key_dtype=tf.int64).lookup(key),
            "mutable": mutable.lookup(key),
            "shared": tf.raw_ops.LookupTableFindV2(table_handle=shared, keys=key, default_value=np.int64(-2)),
        }
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": v1.saved_model.predict_signature_def({"key": key}, outputs)},
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.group(v1.tables_initializer(), fill),
        )
        builder.save()
        session.run([v1.tables_initializer(), fill])
        feeds = [{"key": ids(n)} for n in (1, 60)]
        return {"feeds": feeds, "expected": [session.run(outputs, {key: feed["key"]}) for feed in feeds]}


def integer_hashes(folder):
    def serve(x):
        text = tf.as_string(x["id"])
        return {
            "fast": tf.strings.to_hash_bucket_fast(text, 2**63 - 1),
            "keyed": tf.strings.to_hash_bucket_strong(text, 2**63 - 1, [3, 2**62]),
            "narrow": tf.strings.to_hash_bucket_fast(tf.as_string(tf.cast(x["id"], tf.int32)), 1000),
        }

    edges = [sign * (10**power - less) for power in range(19) for less in (0, 1) for sign in (1, -1)]
    spread = rng.integers(-(2**63), 2**63 - 1, 300) >> rng.integers(0, 63, 300)
    return save(folder, serve, [{"id": np.array([*edges, *WIDE_KEYS, *spread])}, {"id": ids(1)}, {"id": ids(0)}])


def hashed_widths(folder):
    def serve(x):
        return {f"{name}_bucket": tf_keras.layers.Hashing(7 + len(name))(x[name]) for name in x}

    return save(
        folder, serve, [{"a": ids(n), "bb": ids(n + 1, width), "ccc": ids(2, 2)} for n, width in ((1, 0), (9, 3))]
    )


def string_hashes(folder):
    vocabulary = keras.layers.StringLookup(vocabulary=WORDS, num_oov_indices=3)

    def serve(x):
        return {
            "fast": tf.strings.to_hash_bucket_fast(x["text"], 2**63 - 1),
            "keyed": keras.layers.Hashing(1000, salt=[5, 6])(x["text"]),
            "vocabulary": vocabulary(x["text"]),
        }

    lengths = ["".join(draw(list("abcXYZ 019"), n, dtype=object)) for n in range(200)]
    texts = ([*lengths, *WORDS, "é" * 128], [""], WORDS)
    return save(folder, serve, [{"text": np.array(text, object)[:, None]} for text in texts], vocabulary)


def string_cross(folder):
    cross = tf_keras.layers.HashedCrossing(9)
    return save(folder, lambda x: {"y": cross((x["a"], x["b"]))}, [{"a": words(n), "b": words(n)} for n in (1, 2)])


def save_columns(folder, columns, feeds, prepare=lambda x: x):
    layers = {name: tf_keras.layers.DenseFeatures([column]) for name, column in columns.items()}
    return save(folder, lambda x: {name: layer(prepare(x)) for name, layer in layers.items()}, feeds, layers)


def vocabulary(name="id", **options):
    return fc.categorical_column_with_vocabulary_list(name, [*WIDE_KEYS, 2, 3], **options)


def weights_for(ids):
    return (draw([0.5, 2, 1.25, -1], *ids.shape, dtype="f4") * (ids != -1)).astype(np.float32)


def numeric_columns(folder):
    """Rows hold several values, some or none."""
    weighted = fc.weighted_categorical_column(vocabulary(), "weight")
    identity = fc.categorical_column_with_identity("id", 6, default_value=1)
    columns = {
        **{combiner: fc.embedding_column(vocabulary(), 3, combiner) for combiner in ("mean", "sum", "sqrtn")},
        **{f"weighted_{combiner}": fc.embedding_column(weighted, 3, combiner) for combiner in ("mean", "sum", "sqrtn")},
        "clipped": fc.embedding_column(vocabulary(default_value=2), 3, max_norm=0.5),
        "single": fc.embedding_column(vocabulary("one"), 2),
        "any_width": fc.embedding_column(vocabulary("many"), 2),
        "identity": fc.embedding_column(identity, 2),
        "indicator": fc.indicator_column(vocabulary()),
        "weighted_indicator": fc.indicator_column(fc.weighted_categorical_column(identity, "weight")),
        "bucketized": fc.bucketized_column(fc.numeric_column("x", (2,)), [0, 0.1, 2]),
    }
    feeds = []
    for batch, width in ((1, 1), (50, 4), (3, 0)):
        id = ids(batch, 3) * (width > 0) - (width == 0)
        feeds.append(
            {"id": id, "weight": weights_for(id), "one": ids(batch), "many": ids(batch, width), "x": numbers(batch, 2)}
        )
    # TensorFlow pairs the n-th id with the n-th weight, even where they stand in different places.
    feeds.append(feeds[1] | {"weight": np.roll(feeds[1]["weight"], 1, axis=1)})
    return save_columns(folder, columns, feeds)


def hashed_columns(folder):
    bucketized = fc.bucketized_column(fc.numeric_column("x", (2,)), [0, 0.1, 2])
    word = fc.categorical_column_with_vocabulary_list("word", WORDS, num_oov_buckets=1)
    columns = {
        "hashed": fc.embedding_column(fc.categorical_column_with_hash_bucket("id", 50, tf.int64), 3),
        "unknown_ids": fc.indicator_column(vocabulary(num_oov_buckets=3)),
        "words": fc.embedding_column(word, 2),
        "crossed": fc.indicator_column(fc.crossed_column([vocabulary(), bucketized, "raw"], 30)),
        "crossed_embedding": fc.embedding_column(fc.crossed_column([vocabulary(), word], 30, hash_key=5), 2),
    }
    feeds = [{"id": ids(n, 3), "raw": ids(n, 1), "word": words(n, 2), "x": numbers(n, 2)} for n in (1, 40)]
    return save_columns(folder, columns, feeds)


def sparse_inputs(folder):
    """A SparseTensor that the caller gives, so that no dense tensor stands behind it."""
    table = tf.constant(rng.standard_normal((6, 2), np.float32))

    def serve(x):
        sparse = tf.SparseTensor(x["indices"], x["values"], x["shape"])
        rows, floats = x["indices"][:, 0], tf.cast(x["values"], tf.float32)
        filled, empty = tf.sparse.fill_empty_rows(sparse, 4)
        return {
            "embedded": tf.nn.safe_embedding_lookup_sparse(table, sparse),
            "dense": tf.sparse.to_dense(sparse, -1),
            "filled": filled.values,
            "filled_at": filled.indices,
            "empty": empty,
            "reordered": tf.sparse.transpose(sparse).values,
            "reshaped": tf.sparse.reshape(sparse, [3, -1]).indices,
            "sliced": tf.sparse.to_dense(tf.sparse.slice(sparse, [1, 1], [9, 4])),
            "product": tf.sparse.sparse_dense_matmul(sparse.with_values(floats), table),
            "mean": tf.math.segment_mean(floats, rows),
            "most": tf.math.segment_max(floats - 9, rows),
            "unsorted": tf.math.unsorted_segment_sum(floats, x["values"] - 1, 6),
            "least": tf.math.unsorted_segment_min(floats, x["values"], 7),
            "counts": tf.math.bincount(tf.cast(x["values"], tf.int32), floats),
        }

    feeds = []
    for rows in (2, 9):
        present = (rng.random((rows, 6)) < 0.4) & (np.arange(rows)[:, None] % 4 != 0)
        feeds.append(
            {
                "indices": np.argwhere(present),
                "values": rng.integers(0, 6, present.sum()),
                "shape": np.array(present.shape),
            }
        )
    return save(folder, serve, feeds)


def preprocessing(folder, package):
    layers = package.layers
    by_input = {
        "word": [
            layers.StringLookup(vocabulary=WORDS, mask_token=""),
            layers.StringLookup(vocabulary=WORDS, output_mode="multi_hot"),
            layers.StringLookup(vocabulary=WORDS, output_mode="tf_idf", idf_weights=[1.0, 2, 3, 4, 5]),
        ],
        "id": [
            layers.IntegerLookup(vocabulary=WIDE_KEYS, num_oov_indices=3),
            layers.IntegerLookup(vocabulary=WIDE_KEYS, mask_token=0, output_mode="count"),
            layers.Hashing(13, mask_value=0),
        ],
        "one": [
            layers.Hashing(5, output_mode="one_hot"),
            layers.IntegerLookup(vocabulary=[3, 4], output_mode="one_hot"),
        ],
        "small": [
            layers.StringLookup(vocabulary=WORDS, invert=True),
            layers.IntegerLookup(vocabulary=[0, 1, 2, 3], num_oov_indices=0),
            *(layers.CategoryEncoding(4, mode) for mode in ("multi_hot", "count")),
        ],
        "x": [layers.Discretization([0.0, 0.1, 2.0]), layers.Normalization(mean=[1.0, 2.0], variance=[4.0, 9.0])],
    }
    by_input["x"][1].build((None, 2))
    adapted = layers.StringLookup()
    adapted.adapt(WORDS)
    by_input["word"].append(adapted)
    crosses = [layers.HashedCrossing(7, output_mode=mode) for mode in ("int", "one_hot")]

    def serve(x):
        outputs = {f"{name}_{i}": layer(x[name]) for name, group in by_input.items() for i, layer in enumerate(group)}
        return outputs | {f"cross_{i}": cross((x["one"], x["id"][:, :1])) for i, cross in enumerate(crosses)}

    feeds = [
        {"word": words(n, 3), "id": ids(n, 3), "one": ids(n, 1), "small": draw(range(4), n, 3), "x": numbers(n, 2)}
        for n in (1, 40)
    ]
    return save(folder, serve, feeds, by_input)


def keras2_layers(folder):
    return preprocessing(folder, tf_keras)


def keras3_layers(folder):
    return preprocessing(folder, keras)


def ranking(folder, copies):
    """Each kind of column `copies` times, with tables, defaults and boundaries of different sizes."""
    columns, pools = [], {}
    for i in range(copies):
        keys = {"dense": rng.permutation(4 + i).tolist(), "sparse": [*WIDE_KEYS[i % 3 :], 10**6 + i]}
        for kind, options in (("dense", {"default_value": i % 3 - 1}), ("sparse", {"num_oov_buckets": 2 + i})):
            columns.append(
                fc.embedding_column(fc.categorical_column_with_vocabulary_list(f"{i}{kind}", keys[kind], **options), 3)
            )
        columns += [
            fc.indicator_column(fc.categorical_column_with_vocabulary_list(f"{i}tags", keys["dense"])),
            fc.embedding_column(fc.categorical_column_with_vocabulary_list(f"{i}word", WORDS[i % 3 :]), 2, "sqrtn"),
            fc.bucketized_column(fc.numeric_column(f"{i}x"), [0, 0.1, *range(1, i + 1)]),
        ]
        pools |= {
            f"{i}dense": (ids, 1),
            f"{i}sparse": (ids, 1),
            f"{i}tags": (ids, 3),
            f"{i}word": (words, 2),
            f"{i}x": (numbers, 1),
        }
    features, head = tf_keras.layers.DenseFeatures(columns), tf_keras.layers.Dense(2)
    feeds = [{name: pool(n, width) for name, (pool, width) in pools.items()} for n in (1, 50)]
    return save(folder, lambda x: {"score": head(features(x))}, feeds, features, head)


def weighted_and_sharded(folder, copies):
    """Each weight input has a batch size of its own, and the shards of a table differ in their sizes."""
    columns = [
        fc.embedding_column(fc.weighted_categorical_column(vocabulary(f"{i}id"), f"{i}weight"), 3)
        for i in range(copies)
    ]
    features = tf_keras.layers.DenseFeatures(columns)
    tables = [[tf.Variable(rng.normal(size=(rows + i, 2)).astype("f4")) for rows in (3, 3, 2)] for i in range(copies)]

    def function(x):
        rows = (tf.sparse.from_dense(x[f"{i}row"]) for i in range(copies))
        embedded = [tf.nn.safe_embedding_lookup_sparse(*pair) for pair in zip(tables, rows, strict=True)]
        return {"weighted": features(x), "sharded": tf.concat(embedded, 1)}

    feeds = [{}, {}]
    for feed, batch in zip(feeds, (1, 50), strict=True):
        for i in range(copies):
            id = ids(batch, 3)
            weight = np.roll(weights_for(id), i, axis=1)
            feed |= {f"{i}id": id, f"{i}weight": weight, f"{i}row": draw(range(-1, 8 + 3 * i), batch, 2)}
    return save(folder, function, feeds, features, tables)


def examples(folder):
    """The feeds are the parsed features. TensorFlow's answers come from the same rows, serialised."""
    weighted = fc.weighted_categorical_column(vocabulary(), "weight")
    word = fc.categorical_column_with_vocabulary_list("word", WORDS)
    columns = [fc.numeric_column("x", (2,)), fc.embedding_column(weighted, 2), fc.indicator_column(word)]
    features, spec = tf_keras.layers.DenseFeatures(columns), fc.make_parse_example_spec(columns)

    def serve(x):
        return {"y": features(tf.io.parse_example(x["examples"], spec))}

    def serialised(x, id, weight, word):
        example = tf.train.Example()
        feature = example.features.feature
        feature["x"].float_list.value.extend(x)
        feature["id"].int64_list.value.extend(id[id != -1])
        feature["weight"].float_list.value.extend(weight[id != -1])
        feature["word"].bytes_list.value.extend(text.encode() for text in word if text)
        return example.SerializeToString()

    feeds = []
    for n in (1, 30):
        id = np.where(np.arange(3) < rng.integers(0, 4, (n, 1)), draw([*WIDE_KEYS, 0], n, 3), -1)
        weight = np.where(id == -1, np.nan, draw([0, 0.5, 2], n, 3, dtype="f4")).astype(np.float32)
        feeds.append({"x": numbers(n, 2), "id": id, "weight": weight, "word": words(n, 2)})
    own = [
        {"examples": np.array([serialised(*row) for row in zip(*feed.values(), strict=True)], object)} for feed in feeds
    ]
    return save(folder, serve, own, features) | {"feeds": feeds}


def custom_ops(folder):
    def serve(x):
        return {
            "upper": tf.strings.upper(x["word"]),
            "bucket": tf.strings.to_hash_bucket_fast(x["word"], 9),
            "level": tf.raw_ops.Bucketize(input=x["x"], boundaries=[0.5, 2]),
        }

    return save(folder, serve, [{"word": words(n), "x": numbers(n)} for n in (1, 2)])


def inserting(folder):
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1)

    def serve(x):
        table.insert(x["key"], x["key"])
        return {"y": table[x["key"] + 1]}

    return save(folder, serve, [{"key": ids(n)} for n in (1, 2)], table)


def custom_nodes(path):
    """The domain and the attributes of each op outside the standard domains."""
    nodes = [node for node in onnx.load(path).graph.node if node.domain not in ("", "ai.onnx.ml")]
    return {
        node.op_type: {"domain": node.domain}
        | {a.name: str(onnx.helper.get_attribute_value(a)) for a in node.attribute}
        for node in nodes
    }
