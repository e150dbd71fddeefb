"""What a model is converted to, and with which options."""

import random
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    file: str
    # The library's options that select it.
    options: dict
    # Options that some conversions get, each with the values to draw from.
    variations: dict = field(default_factory=dict)
    takes_empty_inputs: bool = True
    # Without `allowExtremes`, it gives the largest finite float for an infinite input, or where it overflows.
    saturates: bool = False
    # The function that runs the file, in a sandbox.
    runner: str = "runtimes.run"
    # Variables for the runtime's process.
    environment: dict[str, str] = field(default_factory=dict)
    # It holds int64 in 32 bits and float16 in float32, and gives its outputs so.
    narrows: bool = False
    # The oracle's test for the programs whose values the runtime is not meant to hold.
    out_of_range: str | None = None
    # What an element may be off by besides, as a share of its tensor's typical size.
    slack: float = 0
    # The target whose file is the source of this one.
    through: str | None = None

    def draw_options(self, seed: int) -> dict:
        draw = random.Random(seed)
        return self.options | {
            key: draw.choice(values) for key, values in self.variations.items() if draw.random() < 0.12
        }


UNROLL = {"unroll": [True]}
EXTREMES = {"allowExtremes": [True]}

TARGETS = {
    "onnx": Target("model.onnx", {"to": "onnx"}, {"opset": [11, 12, 13, 15, 17, 19, 21, 23]} | UNROLL | EXTREMES),
    "savedmodel": Target("saved_model", {"to": "savedmodel"}, UNROLL | EXTREMES),
    "onednn": Target("onednn", {"to": "savedmodel"}, UNROLL | EXTREMES, environment={"TF_ENABLE_ONEDNN_OPTS": "1"}),
    "tflite": Target("model.tflite", {"to": "tflite"}, UNROLL | EXTREMES, saturates=True),
    "circle": Target("model.circle", {"to": "circle"}, UNROLL | EXTREMES, takes_empty_inputs=False, saturates=True),
    "reread": Target("reread.onnx", {"to": "onnx"}, EXTREMES, saturates=True, through="tflite"),
    "tensorrt": Target("tensorrt.onnx", {"device": "tensorrt"}, EXTREMES, runner="devices.run_for_tensorrt"),
    "micro": Target(
        "micro.tflite",
        {"device": "micro"},
        UNROLL | EXTREMES,
        runner="devices.run_on_micro",
        saturates=True,
        narrows=True,
        out_of_range="oracle.needs_int64",
    ),
    "gpu": Target(
        "gpu.tflite",
        {"device": "gpu"},
        runner="devices.run_on_gpu",
        narrows=True,
        out_of_range="oracle.needs_int64_or_infinity",
        # What Vulkan allows a sine.
        slack=2**-11,
    ),
}

FORMATS = ["onnx", "savedmodel", "onednn", "tflite", "circle"]
DEVICES = ["gpu", "micro", "tensorrt"]
