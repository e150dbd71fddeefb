"""Ranking models on feature columns: int64 vocabularies, bucketized numbers and hashed integer ids."""

import tensorflow as tf
import tf_keras

from .samples import normal, randomize, record, rng


def build(folder, scale: int):
    fc, columns, draws = tf.feature_column, [], {}
    for i in range(120 * scale):
        keys = rng.permutation(31) if i % 4 else rng.choice(2**40, 31, replace=False) - 2**39
        ids = fc.categorical_column_with_vocabulary_list(f"id{i}", keys.tolist(), num_oov_buckets=0 if i % 10 else 2)
        columns.append(fc.embedding_column(ids, 4))
        draws[f"id{i}"] = rng.choice([*keys, -1, 999, 2**50], (64, 1))
    for i in range(40 * scale):
        columns.append(fc.bucketized_column(fc.numeric_column(f"value{i}"), sorted(normal(4 + i % 5).tolist())))
        draws[f"value{i}"] = normal(64, 1)
    for i in range(10 * scale):
        columns.append(fc.embedding_column(fc.categorical_column_with_hash_bucket(f"user{i}", 200, tf.int64), 4))
        draws[f"user{i}"] = rng.integers(-(2**63), 2**63 - 1, (64, 1)) >> rng.integers(0, 63, (64, 1))

    layers = tf_keras.layers
    inputs = {name: tf_keras.Input((1,), dtype=x.dtype, name=name) for name, x in draws.items()}
    model = tf_keras.Model(inputs, layers.Dense(1)(layers.Dense(32, "relu")(layers.DenseFeatures(columns)(inputs))))
    randomize(model).save(str(folder / "saved_model"))
    record(folder, **{str(batch): {name: x[:batch] for name, x in draws.items()} for batch in (1, 64)})


def ranking(folder):
    build(folder, 1)


def ranking_wider(folder):
    build(folder, 5)
