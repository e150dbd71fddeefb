"""Non-maximum suppression alone, as a detector ends in it."""

import numpy as np
import onnx
import onnxruntime

from .samples import rng, save_sample

# By name: the boxes, and the power of a uniform number that is their score. 3 in 4, or 1 in 30, pass the threshold.
CROWDS = {"100": (100, 1), "8400": (8400, 40), "8400_all": (8400, 1)}


def suppression(folder):
    for name, (count, power) in CROWDS.items():
        model = onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["": 17]>
            nms (float[1, {count}, 4] boxes, float[1, 1, {count}] scores) => (int64[?, 3] kept)
            <int64[1] most = {{100}}, float[1] overlap = {{0.5}}, float[1] least = {{0.25}}> {{
                kept = NonMaxSuppression(boxes, scores, most, overlap, least)
            }}""")
        onnx.save(model, folder / f"{name}.onnx")
        corners, sizes = (rng.uniform(*span, (1, count, 2)).astype(np.float32) for span in ((0, 600), (20, 120)))
        feed = {
            "boxes": np.concatenate([corners, corners + sizes], 2),
            "scores": rng.random((1, 1, count), np.float32) ** power,
        }
        save_sample(folder / f"{name}.npz", feed, onnxruntime.InferenceSession(folder / f"{name}.onnx").run(None, feed))
