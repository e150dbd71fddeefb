"""Trained models with real inputs. The weights come from Hugging Face, and the data from scikit-image and scikit-learn.

Each folder gets model.onnx with fixed sizes, and calibration.npz and test.npz, whose first axis counts the samples.
"""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from sklearn import datasets
from torch import nn

torch.set_num_threads(1)
torch.manual_seed(0)


def export(module: nn.Module, folder: Path, samples: dict[str, np.ndarray]) -> None:
    example = tuple(torch.from_numpy(values[0]) for values in samples.values())
    names = {"input_names": list(samples), "output_names": ["y"]}
    torch.onnx.export(module.eval(), example, folder / "model.onnx", **names, dynamo=False)


def finish(folder: Path, samples: dict[str, np.ndarray], count: int) -> None:
    """The first `count` samples calibrate, and the others test."""
    np.savez(folder / "calibration.npz", **{name: values[:count] for name, values in samples.items()})
    np.savez(folder / "test.npz", **{name: values[count:] for name, values in samples.items()})


def crops(count: int, size: int) -> np.ndarray:
    photos = Path(find_spec("skimage").origin).parent / "data"
    names = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png"]
    names += ["rocket.jpg", "camera.png", "brick.png", "coins.png"]
    images = [Image.open(photos / name).convert("RGB") for name in names]
    images += [Image.fromarray(image) for image in datasets.load_sample_images().images]
    rng, result = np.random.default_rng(0), []
    for i in range(count):
        image = images[i % len(images)]
        side = int(min(image.size) * rng.uniform(0.55, 1))
        left, top = (int(rng.integers(length - side + 1)) for length in image.size)
        result.append(np.asarray(image.crop((left, top, left + side, top + side)).resize((size, size))))
    normal = (np.stack(result) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return normal.transpose(0, 3, 1, 2)[:, None].astype(np.float32, order="C")


def classifier(name: str):
    def make(folder: Path) -> None:
        samples = {"image": crops(80, 224)}
        export(timm.create_model(name, pretrained=True), folder, samples)
        finish(folder, samples, 40)

    return make


class Reader(nn.Module):
    def __init__(self, cell: type, bidirectional: bool):
        super().__init__()
        self.rnn = cell(2, 128, 2, batch_first=True, bidirectional=bidirectional)
        self.out = nn.Linear(128 * (1 + bidirectional), 10)

    def forward(self, pixels):
        return self.out(self.rnn(pixels)[0].mean(1))


def digits(cell: type, bidirectional: bool):
    def make(folder: Path) -> None:
        images, labels = datasets.load_digits(return_X_y=True)
        x, y = torch.tensor(images / 16, dtype=torch.float32).reshape(-1, 32, 2), torch.tensor(labels)
        model = Reader(cell, bidirectional)
        optimizer = torch.optim.Adam(model.parameters(), 5e-3)
        for _ in range(400):
            batch = torch.randint(1500, (32,))
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        samples = {"pixels": x[1400:1700, None].numpy()}
        export(model, folder, samples)
        finish(folder, samples, 100)

    return make


def trained_minilm(folder: Path) -> None:
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"

    class Embedder(nn.Module):
        def __init__(self):
            super().__init__()
            self.bert = AutoModel.from_pretrained(name, attn_implementation="eager")

        def forward(self, ids, mask):
            return (self.bert(ids, mask)[0] * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    texts = sorted((Path(datasets.__file__).parent / "descr").glob("*.rst"))
    sentences = [s for text in texts for s in " ".join(text.read_text().split()).split(". ") if 60 < len(s) < 200]
    sentences = list(np.random.default_rng(0).permutation(sentences)[:80])
    tokenize = AutoTokenizer.from_pretrained(name)
    tokens = tokenize(sentences, padding="max_length", truncation=True, max_length=48, return_tensors="np")
    samples = {"ids": tokens["input_ids"][:, None], "mask": tokens["attention_mask"][:, None]}
    export(Embedder(), folder, samples)
    finish(folder, samples, 40)


trained_resnet = classifier("resnet18.a1_in1k")
trained_mobilenet_v2 = classifier("mobilenetv2_100.ra_in1k")
trained_mobilenet_v3 = classifier("mobilenetv3_small_100.lamb_in1k")
trained_efficientnet = classifier("efficientnet_b0.ra_in1k")
trained_lstm = digits(nn.LSTM, True)
trained_gru = digits(nn.GRU, False)
