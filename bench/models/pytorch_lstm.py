"""The LSTM of recurrent.py in PyTorch, for litert-torch, which takes a fixed length."""

import torch

from .pytorch import LastHiddenState, export


def torch_lstm(folder):
    export(folder, LastHiddenState(torch.nn.LSTM(80, 256, batch_first=True)), audio=torch.randn(1, 100, 80))
