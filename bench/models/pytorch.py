"""Full-size PyTorch models with random weights, at batch 1. Each is exported to ONNX, and converted by litert-torch."""

import numpy as np
import timm
import torch
from transformers import BertConfig, BertModel, LlamaConfig, LlamaModel

torch.manual_seed(0)


class LastHiddenState(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, *inputs):
        return self.model(*inputs)[0]


def export(folder, model, **inputs):
    import litert_torch

    arguments = tuple(inputs.values())
    with torch.no_grad():
        result = model.eval()(*arguments)
    sample = {f"in:{name}": x.numpy() for name, x in inputs.items()} | {"out:y": result.numpy()}
    np.savez(folder / "sample.npz", **sample)
    names = {"input_names": list(inputs), "output_names": ["y"]}
    torch.onnx.export(model, arguments, folder / "model.onnx", verbose=False, **names)
    # The GPU has no int64, which litert-torch would keep. So it is given int32.
    narrowed = tuple(x.int() if x.dtype == torch.int64 else x for x in arguments)
    litert_torch.convert(model, narrowed).export(str(folder / "litert-torch.tflite"))


def classifier(folder, name, **settings):
    export(folder, timm.create_model(name, **settings), image=torch.randn(1, 3, 224, 224))


def vit(folder):
    classifier(folder, "vit_base_patch16_224")


def swin(folder):
    classifier(folder, "swin_tiny_patch4_window7_224")


def convnext(folder):
    # The usual first scale of each block, 1e-6, would hide its errors.
    classifier(folder, "convnext_tiny", ls_init_value=0.5)


def bert(folder):
    config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
    ids = torch.randint(config.vocab_size, (1, 128))
    mask = (torch.arange(128) < 100).long()[None]
    export(folder, LastHiddenState(BertModel(config, add_pooling_layer=False)), ids=ids, mask=mask)


def llama(folder):
    sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
    config = LlamaConfig(vocab_size=49152, num_hidden_layers=30, use_cache=False, **sizes)
    export(folder, LastHiddenState(LlamaModel(config)), ids=torch.randint(config.vocab_size, (1, 32)))
