"""Tables, hashes, sparse tensors, segments and parsing."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tf_saving import Draws, v1

raw = tf.raw_ops
in_function = tf.function(autograph=False)


def on_load(effect):
    v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, effect)
    return effect


ENTRIES = {"keys": np.int64([7, 2**40, 5]), "values": np.float32([0.5, 1.5, 2.5])}


def tables_of(version, keys, vocabulary):
    def op(name, **operands):
        return getattr(raw, name + version)(**operands)

    def table(kind, name, **options):
        return op(kind, key_dtype=tf.int64, value_dtype=tf.float32, shared_name=name + version, **options)

    fixed, read, mutable = table("HashTable", "fixed"), table("HashTable", "read"), table("MutableHashTable", "mutable")
    vectors = table("MutableHashTableOfTensors", "vectors", value_shape=[2])
    on_load(op("InitializeTable", table_handle=fixed, **ENTRIES))
    on_load(op("InitializeTableFromTextFile", table_handle=read, filename=vocabulary, key_index=0, value_index=1))
    on_load(op("LookupTableInsert", table_handle=vectors, keys=ENTRIES["keys"], values=Draws()(3, 2)))
    with tf.control_dependencies([op("LookupTableImport", table_handle=mutable, **ENTRIES)]):
        insert = on_load(op("LookupTableInsert", table_handle=mutable, keys=np.int64([7, 0]), values=[8.0, 9.0]))
    if version:
        with tf.control_dependencies([insert]):
            on_load(raw.LookupTableRemoveV2(table_handle=mutable, keys=np.int64([2**40])))
    defaults = [(fixed, -1.0), (read, -2.0), (mutable, -3.0), (vectors, [-4.0, -5.0])]
    found = [op("LookupTableFind", table_handle=handle, keys=keys, default_value=value) for handle, value in defaults]
    return [*found, op("LookupTableSize", table_handle=mutable)]


def dense_table(keys):
    markers = {"empty_key": np.int64(-8), "deleted_key": np.int64(-9)}
    table = raw.MutableDenseHashTableV2(**markers, value_dtype=tf.float32, shared_name="dense", initial_num_buckets=8)
    on_load(raw.LookupTableInsertV2(table_handle=table, **ENTRIES))
    return {"dense": raw.LookupTableFindV2(table_handle=table, keys=keys, default_value=-1.0)}


def old_dense_table(keys):
    table = raw.MutableDenseHashTable(empty_key=np.int64(-8), value_dtype=tf.float32, shared_name="dense")
    on_load(raw.LookupTableInsert(table_handle=table, **ENTRIES))
    return {"dense": raw.LookupTableFind(table_handle=table, keys=keys, default_value=-1.0)}


def tables(keys, *, folder):
    path = Path(folder, "vocabulary.tsv")
    path.write_text("-3\t0.25\n11\t4\n")
    vocabulary = tf.constant(str(path))
    v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, vocabulary)
    return {f"tables{version}": tables_of(version, keys, vocabulary) for version in ("", "V2")} | dense_table(keys)


@in_function
def hashes(x, keys, tags):
    text, at = raw.AsString(input=keys), tf.where(tags >= 0)
    sparse = {"indices": [at], "values": [tf.gather_nd(tags, at)], "shapes": [tf.shape(tags, tf.int64)]}
    options = {"hashed_output": True, "num_buckets": 1000, "hash_key": 5, "out_type": tf.int64}
    return {
        "bucket": raw.Bucketize(input=x, boundaries=[-0.5, 0, 0.6]),
        "text": text,
        "fast": raw.StringToHashBucketFast(input=text, num_buckets=1000),
        "strong": raw.StringToHashBucketStrong(input=text, num_buckets=1000, key=[3, 4]),
        "cross": raw.SparseCross(**sparse, dense_inputs=[keys[:, None]], internal_type=tf.int64, **options),
    }


@in_function
def sparse_tensors(x):
    at, shape = tf.where(x > 0.35), tf.shape(x, tf.int64)
    values = tf.gather_nd(x, at)
    return {
        "dense": raw.SparseToDense(sparse_indices=at, output_shape=shape, sparse_values=values, default_value=-1.0),
        "reshape": raw.SparseReshape(input_indices=at, input_shape=shape, new_shape=[3, -1]),
        "slice": raw.SparseSlice(indices=at, values=values, shape=shape, start=[0, 1], size=[4, 2]),
        "reorder": raw.SparseReorder(input_indices=at[:, ::-1], input_values=values, input_shape=shape[::-1]),
        "fill": raw.SparseFillEmptyRows(indices=at, values=values, dense_shape=shape, default_value=9.0)[:3],
        "product": raw.SparseTensorDenseMatMul(a_indices=at, a_values=values, a_shape=shape, b=x, adjoint_a=True),
    }


@in_function
def segments(x, ids, order):
    results, unsorted = {}, tf.gather(ids, order) - 1

    def add(op, **operands):
        # An empty segment may give the largest float, beside which any other error would be within the tolerance.
        results[op] = tf.clip_by_value(getattr(raw, op)(data=x, **operands), -99, 99)

    for kind in ("Sum", "Mean", "Prod", "Max", "Min"):
        add(f"Segment{kind}", segment_ids=ids)
    for kind in ("Sum", "Prod", "Max", "Min"):
        add(f"UnsortedSegment{kind}", segment_ids=unsorted, num_segments=6)
    for kind in ("Sum", "Mean", "SqrtN"):
        add(f"SparseSegment{kind}", indices=order, segment_ids=ids)
        add(f"SparseSegment{kind}WithNumSegments", indices=order, segment_ids=ids, num_segments=8)
    return results | {
        "counts": raw.Bincount(arr=ids, size=4, weights=x[:, 0]),
        "row_counts": raw.DenseBincount(input=tf.stack([ids, order]), size=5, weights=np.float32([])),
    }


@in_function
def parsing(examples, example):
    required, none = {"dense_defaults": [np.float32([])], "dense_shapes": [[3]]}, tf.constant([], tf.string)
    batch = {"serialized": examples, "names": none, "sparse_keys": ["tags"], "dense_keys": ["x"], **required}
    single = {"serialized": example, "sparse_keys": ["row_tags"], "dense_keys": ["row"], **required}
    ragged = {"ragged_keys": none, "ragged_value_types": [], "ragged_split_types": []}
    return {
        "v1": raw.ParseExample(**batch, sparse_types=[tf.int64]),
        "v2": raw.ParseExampleV2(**batch, **ragged, num_sparse=1, sparse_types=[tf.int64]),
        "single": raw.ParseSingleExample(**single, num_sparse=1, sparse_types=[tf.int64]),
    }
