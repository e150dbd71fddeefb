"""Usage: python fetch.py FOLDER. Downloads or exports each published model that FOLDER lacks, as NAME.onnx."""

import shutil
import sys
import warnings
from pathlib import Path

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download


def download(repository: str, file: str):
    return lambda path: shutil.copyfile(hf_hub_download(repository, file), path)


def export(module, inputs: dict, outputs: list[str], axes: dict, path: Path) -> None:
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def resnet(path: Path) -> None:
    module = timm.create_model("resnet18.a1_in1k", pretrained=True)
    axes = {"image": {0: "batch", 2: "height", 3: "width"}, "logits": {0: "batch"}}
    export(module, {"image": torch.randn(2, 3, 224, 224)}, ["logits"], axes, path)


class CachedDecoder(torch.nn.Module):
    """A language model whose key-value cache goes in and out as plain tensors."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask, position_ids, *past):
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(input_ids, attention_mask=attention_mask, position_ids=position_ids, past_key_values=cache)
        return result.logits, *(t for layer in result.past_key_values.layers for t in (layer.keys, layer.values))


def gpt(path: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    slots = [f"{layer}.{kind}" for layer in range(model.config.n_layer) for kind in ("key", "value")]
    inputs = {
        "input_ids": torch.randint(1000, (2, 3)),
        "attention_mask": torch.ones(2, 8, dtype=torch.long),
        "position_ids": torch.arange(5, 8).repeat(2, 1),
    } | {f"past.{slot}": torch.randn(2, 12, 5, 64) for slot in slots}
    axes = {name: {0: "batch", 1: "length"} for name in ("input_ids", "position_ids", "logits")}
    axes |= {"attention_mask": {0: "batch", 1: "total"}}
    axes |= {f"past.{slot}": {0: "batch", 2: "past"} for slot in slots}
    axes |= {f"present.{slot}": {0: "batch", 2: "total"} for slot in slots}
    export(CachedDecoder(model), inputs, ["logits", *(f"present.{slot}" for slot in slots)], axes, path)


class Transcriber(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, features, tokens):
        return self.model(input_features=features, decoder_input_ids=tokens, use_cache=False).logits


def whisper(path: Path) -> None:
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    # This one goes through the torch.export-based exporter, so that both of PyTorch's exporters are covered.
    torch.onnx.export(
        Transcriber(model).eval(),
        (torch.randn(1, 80, 3000), torch.randint(1000, (1, 5))),
        path,
        input_names=["features", "tokens"],
        output_names=["logits"],
        dynamic_shapes={"features": None, "tokens": {1: "length"}},
        external_data=False,
        verbose=False,
    )


MODELS = {
    "minilm": download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper": download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "kokoro": download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "resnet18": resnet,
    "distilgpt2": gpt,
    "whisper": whisper,
}

warnings.filterwarnings("ignore")
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, make in MODELS.items():
    if not (folder / f"{name}.onnx").exists():
        print(f"Fetching {name}", flush=True)
        make(folder / "partial.onnx")
        (folder / "partial.onnx").rename(folder / f"{name}.onnx")
