"""The benchmark's rows: what runs against what, and the goal for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from converters import (
    KERAS_EXPORT,
    ONNX2TF,
    OURS,
    OURS_DYNAMIC,
    OUTPUTS,
    TF2ONNX,
    TF2ONNX_NCHW,
    TFLITE_CONVERTER,
    TFLITE_CONVERTER_DYNAMIC,
    streaming,
)
from measure import Entry, Figure, conversion, latency
from workspace import model, torch_python


@dataclass(frozen=True)
class Result:
    """Ours should be `goal` times better than the best rival, or with `growth` at most `goal` times the rival."""

    work: str
    ours: Figure
    rivals: list[Figure]
    goal: float
    growth: bool = False

    @property
    def best(self) -> Figure | None:
        return min((rival for rival in self.rivals if not rival.failure), key=lambda rival: rival.median, default=None)

    @property
    def ratio(self) -> float | None:
        if self.ours.failure or not self.best:
            return None
        return self.ours.median / self.best.median if self.growth else self.best.median / self.ours.median

    @property
    def met(self) -> bool:
        return self.ratio is not None and (self.ratio <= self.goal if self.growth else self.ratio >= self.goal)


def versus(work: str, figures: list[Figure], goal: float, growth: bool = False) -> Result:
    return Result(work, figures[0], figures[1:], goal, growth)


def lstm_litert(steps: int):
    folder = model("recurrent", "lstm")
    sample = folder / f"{steps}.npz"
    ours = Entry(OURS, folder / "model.onnx", "tflite", sample)
    fused = Entry(TFLITE_CONVERTER, folder / f"fixed_{steps}", "tflite", sample, "fused builtin")
    yield versus(f"LSTM 80 to 256 in LiteRT, {steps:,} steps", latency(ours, fused), 1)


def by_litert_torch(folder) -> Entry:
    return Entry(None, folder / "litert-torch.tflite", "tflite", folder / "sample.npz", "litert-torch")


def lstm_from_pytorch():
    folder = model("recurrent", "lstm")
    ours = Entry(OURS, folder / "model.onnx", "tflite", folder / "100.npz")
    peer = by_litert_torch(model("pytorch_lstm", "torch_lstm", torch_python()))
    yield versus("LSTM 80 to 256 in LiteRT, against PyTorch's", latency(ours, peer), 1)


def lstm_dynamic():
    folder = model("recurrent", "lstm")
    fixed, sample, rounded = folder / "fixed_100", folder / "100.npz", 0.05
    ours, floats, dynamic = latency(
        Entry(OURS_DYNAMIC, folder / "model.onnx", "tflite", sample, tolerance=rounded),
        Entry(TFLITE_CONVERTER, fixed, "tflite", sample, "fused builtin"),
        Entry(TFLITE_CONVERTER_DYNAMIC, fixed, "tflite", sample, "fused dynamic-range builtin", rounded),
    )
    yield Result("Dynamic-range LSTM in LiteRT, against floats", ours, [floats], 2.5)
    yield Result("Dynamic-range LSTM in LiteRT", ours, [dynamic], 1)


def lstm_long():
    folder = model("recurrent", "lstm")
    entries = (
        Entry(OURS, folder / "model.onnx", "tflite", folder / f"{n}.npz", f"{n:,} steps") for n in (10_000, 1000)
    )
    yield versus("LSTM 80 to 256 in LiteRT, 10,000 steps", latency(*entries), 12, growth=True)


def lstm_saved_model():
    folder = model("recurrent", "lstm")
    ours = Entry(OURS, folder / "model.onnx", "savedmodel", folder / "100.npz")
    keras = Entry(KERAS_EXPORT, folder / "model.keras", "savedmodel", folder / "100.npz")
    yield versus("LSTM 80 to 256 in TensorFlow, 100 steps", latency(ours, keras), 1.2)


def streamed(steps: int):
    folder = model("streaming", "streamed_lstm")
    sample = folder / f"{steps}.npz"
    by_hand = {
        "LiteRT": Entry(TFLITE_CONVERTER, folder / f"by_hand_{steps}", "tflite", sample, "exported by hand"),
        "ONNX Runtime": Entry(None, folder / f"by_hand_{steps}.onnx", "onnx", sample, "exported by hand"),
    }
    for runtime, rival in by_hand.items():
        ours = Entry(streaming(steps), folder / "model.onnx", rival.target, sample)
        yield versus(f"Streamed LSTM in {runtime}, chunks of {steps}", latency(ours, rival), 1)


def denoiser():
    folder = model("denoiser", "denoiser")
    ours = Entry(OURS, folder / "saved_model", "tflite", folder / "sample.npz")
    by_hand = Entry(TFLITE_CONVERTER, folder / "written_out", "tflite", folder / "sample.npz", "exported by hand")
    yield versus("DTLN's LSTMs in LiteRT, one step", latency(ours, by_hand), 1)


def streamed_long():
    folder = model("streaming", "streamed_lstm")
    samples = {"late.npz": "", "1.npz": "after 1,000"}
    source = folder / "model.onnx"
    entries = (Entry(streaming(1), source, "tflite", folder / name, label) for name, label in samples.items())
    yield versus("Streamed LSTM in LiteRT, after 100,000 steps", latency(*entries), 1.1, growth=True)


def in_onnx_runtime(name: str, work: str, goal: float, family: str = "recurrent"):
    folder = model(family, name)
    entries = (Entry(converter, folder / "saved_model", "onnx", folder / "sample.npz") for converter in (OURS, TF2ONNX))
    yield versus(f"{work} in ONNX Runtime", latency(*entries), goal)


def ranking():
    folder = model("ranking", "ranking")
    entries = [
        Entry(converter, folder / "saved_model", "onnx", folder / f"{batch}.npz", label)
        for batch in (1, 64)
        for converter, label in ((OURS, ""), (None, "TensorFlow"))
    ]
    figures = latency(*entries)
    yield versus("Ranking, 170 features, in ONNX Runtime, batch 1", figures[:2], 24)
    yield versus("Ranking, 170 features, in ONNX Runtime, batch 64", figures[2:], 9)


def in_litert(name: str, work: str, to_onnx, goal: float = 1):
    folder = model("feedforward", name)
    saved, sample = folder / "saved_model", folder / "sample.npz"
    onnx = to_onnx.result(saved, "onnx")
    pairs = ((OURS, onnx), (OURS, saved), (ONNX2TF, onnx), (TFLITE_CONVERTER, saved))
    from_onnx, from_saved, *rivals = latency(*(Entry(by, source, "tflite", sample) for by, source in pairs))
    yield Result(f"{work} in LiteRT, from ONNX", from_onnx, rivals, goal)
    yield Result(f"{work} in LiteRT, from a SavedModel", from_saved, rivals, goal)


def from_pytorch(name: str, work: str):
    folder = model("pytorch", name, torch_python())
    ours, peer = (Entry(by, folder / "model.onnx", "tflite", folder / "sample.npz") for by in (OURS, ONNX2TF))
    yield versus(f"{work} in LiteRT, from PyTorch", latency(ours, by_litert_torch(folder), peer), 1.1)


def suppression():
    folder = model("detection", "suppression")
    for name, work in {"100": "100 boxes", "8400": "8,400 boxes", "8400_all": "8,400 boxes that mostly pass"}.items():
        source, sample = folder / f"{name}.onnx", folder / f"{name}.npz"
        entries = Entry(OURS, source, "tflite", sample), Entry(None, source, "onnx", sample, "ONNX Runtime")
        yield versus(f"NMS of {work} in LiteRT", latency(*entries), 2, growth=True)


def converting(work: str, family: str, name: str, source: Callable, target: str, peer):
    folder = model(family, name)
    times, peaks = conversion(*(Entry(by, source(folder), target, folder / "sample.npz") for by in (OURS, peer)))
    yield versus(f"{work}, time", times, 10)
    yield versus(f"{work}, memory", peaks, 3)


def saved(folder):
    return folder / "saved_model"


def as_onnx(folder):
    return TF2ONNX_NCHW.result(saved(folder), "onnx")


def as_tflite(folder):
    return TFLITE_CONVERTER.result(saved(folder), "tflite")


def as_keras(folder):
    return folder / "model.keras"


def many_features():
    folders = {"850 features": model("ranking", "ranking_wider"), "170 features": model("ranking", "ranking")}
    times, _ = conversion(*(Entry(OURS, saved(at), "onnx", at / "64.npz", label) for label, at in folders.items()))
    yield versus("Ranking with 850 features to ONNX, time", times, 7, growth=True)


def many_nodes(target: str):
    folder = model("scale", "chains")
    sizes = (100_000, 10_000)
    times, _ = conversion(
        *(Entry(OURS, folder / f"{n}.onnx", target, folder / f"{n}.npz", f"{n:,} nodes") for n in sizes)
    )
    yield versus(f"100,000 nodes, ONNX to {target}, time", times, 15, growth=True)


def many_keys():
    folder = model("vocabulary", "vocabularies")
    entries = (Entry(OURS, folder / str(n), "onnx", folder / f"{n}.npz", f"{n:,} keys") for n in (10**7, 10**6))
    times, [peak, _] = conversion(*entries, rounds=1)
    yield versus("10,000,000 keys, SavedModel to ONNX, time", times, 11, growth=True)
    yield Result("10,000,000 keys, SavedModel to ONNX, memory", peak, [Figure("1 GB", "MB", [1000])], 1, growth=True)


def large_weights(target: str):
    folder = model("scale", "large")
    _, [peak] = conversion(Entry(OURS, folder / "model.onnx", target, folder / "sample.npz"), rounds=1)
    limit = Figure("twice the size plus 200 MB", "MB", [2 * (folder / "weights.bin").stat().st_size / 1e6 + 200])
    yield Result(f"3 GB of weights, ONNX to {target}, memory", peak, [limit], 1, growth=True)


MOBILENET, RESNET, FORECAST = ("feedforward", "mobilenet"), ("feedforward", "resnet"), ("recurrent", "forecast")

SECTIONS: dict[str, dict[str, Callable[[], Iterator[Result]]]] = {
    "Running the converted model": {
        "lstm-100": partial(lstm_litert, 100),
        "lstm-1000": partial(lstm_litert, 1000),
        "lstm-10000": lstm_long,
        "lstm-pytorch": lstm_from_pytorch,
        "lstm-dynamic": lstm_dynamic,
        "lstm-savedmodel": lstm_saved_model,
        **{f"stream-{steps}": partial(streamed, steps) for steps in (1, 4, 16)},
        "stream-long": streamed_long,
        "stream-denoiser": denoiser,
        "convlstm": partial(in_onnx_runtime, "convlstm", "ConvLSTM next frame", 1.4),
        "forecast": partial(in_onnx_runtime, "forecast", "Conv1D, LSTM, GRU, LSTM", 1.5),
        "masked": partial(in_onnx_runtime, "masked", "Masked bidirectional LSTM and GRU", 2),
        "ranking": ranking,
        "mobilenet": partial(in_litert, "mobilenet", "MobileNetV2", TF2ONNX_NCHW),
        "resnet": partial(in_litert, "resnet", "ResNet-50", TF2ONNX_NCHW),
        "minilm": partial(in_litert, "minilm", "MiniLM", TF2ONNX, 1.1),
        "pytorch-minilm": partial(from_pytorch, "bert", "MiniLM"),
        "pytorch-vit": partial(from_pytorch, "vit", "ViT-B/16"),
        "pytorch-llama": partial(from_pytorch, "llama", "Llama"),
        "keras-transformer": partial(in_onnx_runtime, "keras_transformer", "Keras transformer", 1.2, "attention"),
        "nms": suppression,
    },
    "Converting": {
        "convert-savedmodel-onnx": partial(converting, "SavedModel to ONNX", *FORECAST, saved, "onnx", TF2ONNX),
        "convert-savedmodel-tflite": partial(
            converting, "SavedModel to TFLite", *MOBILENET, saved, "tflite", TFLITE_CONVERTER
        ),
        "convert-onnx-tflite": partial(converting, "ONNX to TFLite", *MOBILENET, as_onnx, "tflite", ONNX2TF),
        "convert-onnx-savedmodel": partial(converting, "ONNX to SavedModel", *RESNET, as_onnx, "savedmodel", ONNX2TF),
        "convert-tflite-onnx": partial(converting, "TFLite to ONNX", *MOBILENET, as_tflite, "onnx", TF2ONNX),
        "convert-keras-savedmodel": partial(
            converting, "Keras to SavedModel", *FORECAST, as_keras, "savedmodel", KERAS_EXPORT
        ),
    },
    "Scale": {
        "scale-features": many_features,
        "scale-keys": many_keys,
        "scale-nodes": partial(many_nodes, "tflite"),
        **{f"scale-weights-{target}": partial(large_weights, target) for target in OUTPUTS},
    },
}
