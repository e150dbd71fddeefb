"""The LSTM of recurrent.py in PyTorch, for litert-torch, which takes a fixed length."""

import litert_torch
import torch

from .pytorch import LastHiddenState
from .samples import save_sample


def torch_lstm(folder):
    model, audio = LastHiddenState(torch.nn.LSTM(80, 256, batch_first=True)).eval(), torch.randn(1, 100, 80)
    save_sample(folder / "sample.npz", {"audio": audio.numpy()}, [model(audio).detach().numpy()])
    litert_torch.convert(model, (audio,)).export(str(folder / "litert-torch.tflite"))
