"""A lookup of words in a vocabulary file."""

import numpy as np
import tensorflow as tf

from .samples import save_sample


def vocabularies(folder):
    for count in (10**6, 10**7):
        words = folder / "words.txt"
        words.write_text("".join(f"word{i}\n" for i in range(count)))
        index = tf.lookup.TextFileIndex
        source = tf.lookup.TextFileInitializer(str(words), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
        module = tf.Module()
        module.table = tf.lookup.StaticHashTable(source, -1)
        look_up = tf.function(lambda words, table=module.table: {"ids": table.lookup(words)})
        signature = look_up.get_concrete_function(tf.TensorSpec([None], tf.string, "words"))
        tf.saved_model.save(module, str(folder / str(count)), signature)
        words.unlink()
        feed = {"words": np.array(["word7", f"word{count - 1}", "absent"])}
        save_sample(folder / f"{count}.npz", feed, [np.array([7, count - 1, -1])])
