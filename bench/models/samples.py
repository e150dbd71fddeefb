"""Random weights and inputs, and the source framework's own answers to check every result against."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def randomize(model):
    """With zero biases and fresh norm layers, a converter could drop ops that a trained model needs."""
    for weight in model.weights:
        if any(part in weight.name for part in ("gamma", "moving_variance")):
            weight.assign(rng.uniform(0.8, 1.2, weight.shape).astype(np.float32))
        elif any(part in weight.name for part in ("bias", "beta", "moving_mean")):
            weight.assign(0.1 * normal(*weight.shape))
    return model


def save_sample(path: Path, feed: dict, outputs) -> None:
    np.savez(path, **{f"in:{k}": x for k, x in feed.items()}, **{f"out:{i}": x for i, x in enumerate(outputs)})


def record(folder: Path, **feeds: dict) -> None:
    """Saves TensorFlow's answers for the folder's SavedModel, in one file for each named feed."""
    import tensorflow as tf

    loaded = tf.saved_model.load(str(folder / "saved_model"))
    for name, feed in feeds.items():
        outputs = loaded.signatures["serving_default"](**{key: tf.constant(x) for key, x in feed.items()})
        save_sample(folder / f"{name}.npz", feed, outputs.values())
