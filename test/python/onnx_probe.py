"""Shows the values inside an ONNX model."""

import onnx
import onnxruntime


def values(path: str, names: list[str], feeds: list[dict]) -> list[dict]:
    """What ONNX Runtime computes for the named values, on each feed."""
    model = onnx.load(path)
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return [dict(zip(names, session.run(names, feed), strict=True)) for feed in feeds]
