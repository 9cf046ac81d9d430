"""Three more architectures in training, for `bench.py --zoo more`."""

import timm
import torch
from transformers import BertConfig, BertForMaskedLM
from zoo import Case, classifier, language_model


def bert_with_dropout(scale: int) -> Case:
    return language_model(BertForMaskedLM(BertConfig(num_hidden_layers=2)), 16, 512, scale)


def efficientnet_channels_first(scale: int) -> Case:
    model = timm.create_model("test_efficientnet", drop_path_rate=0)
    return classifier(model, 256, scale, torch.contiguous_format)


def swin(scale: int) -> Case:
    layers = {"depths": (2, 1), "num_heads": (3, 6), "drop_path_rate": 0}
    return classifier(timm.create_model("swin_tiny_patch4_window7_224", **layers), 64, scale)


MODELS = [bert_with_dropout, efficientnet_channels_first, swin]
