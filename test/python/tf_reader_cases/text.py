"""The ops of tf.strings, on text that tokenisers get wrong."""

import numpy as np
import tensorflow as tf
from tf_saving import save_function, spec

S, raw = tf.strings, tf.raw_ops

TEXTS = [
    "The CAT, sat\ton  the mat!\n",
    "",
    "Élan NAÏVE İ 日本語 <> 🙂 ſK",
    " a dog's\u00a0red,,mat, ",
    "one<br />two \x0b$3.14\\ a-b_c",
    " \t ",
    "¿qué?",
    "word",
]

PATTERNS = [
    (r"[^ a-z.?!,¿]", ""),
    (r"[.?!,¿]", r" \0 "),
    (r"(\w+)'(\w)", r"\2$\\\1"),
    (r"\s+", " "),
    (r"(?i)k|s+", "#"),
    (r"^\S+|\S+$", "_"),
    (r"\p{L}{3,}?", "L"),
    (r"[[:punct:]\x{3000}-\x{9fff}]", "-"),
    (r"\b(?P<first>\w)(?:.|\n)", r"\1"),
    (r"<.*?>", ""),
]


def standard(x):
    """All that standard ONNX can do."""
    words = S.split(x)
    sparse = {
        "comma": raw.StringSplitV2(input=x, sep=",", maxsplit=1),
        "tag": raw.StringSplitV2(input=x, sep="<br />"),
        "any": raw.StringSplit(input=x, delimiter=" ,\\"),
        "every": raw.StringSplit(input=x, delimiter=",", skip_empty=False),
    }
    grid = tf.stack([x, tf.reverse(x, [0])], 1)
    return {f"{name}_{i}": part for name, parts in sparse.items() for i, part in enumerate(parts)} | {
        "lower": S.lower(x),
        "upper": S.upper(grid),
        "tagless": S.regex_replace(x, "<br />", " "),
        "digits": raw.RegexReplace(input=x, pattern=r"[\d¿]", rewrite="0"),
        "plain": S.regex_full_match(x, r"[\w ]*"),
        "short": raw.RegexFullMatch(input=x, pattern=".{0,5}"),
        "words": words.to_tensor(),
        "grams": S.ngrams(words, (2, 1), "+").to_tensor(),
        "padded": S.ngrams(words, (1, 3), pad_values=("<", ">")).to_tensor(),
        "once_padded": S.ngrams(words, 4, pad_values="_", padding_width=1).to_tensor(),
        "joined": S.join(["[", x, "]"], " "),
        "rows": S.reduce_join(grid, 1, separator="|"),
        "all": S.reduce_join(grid, [0, 1], True, "|"),
        "sentences": S.reduce_join(words, 1, separator="/"),
        "counts": tf.math.bincount(tf.cast(words == "the", tf.int32), minlength=3, maxlength=3, axis=-1),
    }


def patterns(x):
    """What takes onnxruntime-extensions."""
    return {f"pattern_{i}": S.regex_replace(x, *pair) for i, pair in enumerate(PATTERNS)} | {
        "first": S.regex_replace(x, "[aeiou]", "", replace_global=False),
        "stripped": S.strip(x),
        "characters": S.unicode_split(x, "UTF-8").to_tensor(),
        "bytes": S.length(x),
        "length": S.length(x, "UTF8_CHAR"),
    }


def unicode(x):
    """What only TensorFlow can do."""
    codes = S.unicode_decode(x, "UTF-8")
    return {
        "lower": S.lower(x, "utf-8"),
        "upper": S.upper(x, "utf-8"),
        "codes": codes.to_tensor(),
        "shifted": S.unicode_encode(codes + 1, "UTF-8"),
        "between": S.regex_replace(x, "a*", "-"),
        "head": S.split(x, maxsplit=2).to_tensor(),
    }


def save(name, folder):
    feeds = [{"x": np.array(texts, object)} for texts in (TEXTS, TEXTS[:1], [""], ["", " "])]
    samples = save_function(folder, globals()[name], {"x": spec(None, dtype=tf.string)}, feeds)
    from tensorflow.python.saved_model.loader_impl import parse_saved_model

    functions = parse_saved_model(folder).meta_graphs[0].graph_def.library.function
    ops = sorted({node.op for function in functions for node in function.node_def})
    return {"path": folder, "feeds": feeds, "expected": [sample["outputs"] for sample in samples], "ops": ops}
