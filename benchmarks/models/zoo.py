"""Public model architectures at their real widths, with few layers and random weights.

Each function returns (model, step, inputs). `step(model, *inputs)` gives a loss to differentiate
if the model is in training mode, and a result otherwise. `scale` divides the batch.
"""
# ruff: noqa: PLC0415 - a process builds one model, and each library takes seconds to import.

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Case = tuple[nn.Module, Callable[..., Tensor], list[Tensor]]


def tokens(vocabulary: int, batch: int, length: int, scale: int) -> Tensor:
    return torch.randint(vocabulary, (max(1, batch // scale), max(1, length // scale)))


def language_model(model: nn.Module, batch: int, length: int, scale: int) -> Case:
    ids = tokens(model.config.vocab_size, batch, length, scale)
    return model.train(), lambda m, ids: m(input_ids=ids, labels=ids).loss, [ids]


def classifier(
    model: nn.Module, batch: int, scale: int, layout: torch.memory_format = torch.channels_last
) -> Case:
    def step(model: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(model(images).float(), labels)

    batch = max(2, batch // scale**2)
    images = torch.randn(batch, 3, 224, 224).contiguous(memory_format=layout)
    return model.to(memory_format=layout).train(), step, [images, torch.randint(1000, (batch,))]


def llama_train(scale: int) -> Case:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(hidden_size=2048, intermediate_size=8192, num_hidden_layers=2,
                         num_attention_heads=32, num_key_value_heads=8, vocab_size=128256,
                         tie_word_embeddings=True, use_cache=False)  # fmt: skip
    return language_model(LlamaForCausalLM(config), 2, 2048, scale)


def qwen3_decode(scale: int) -> Case:
    from transformers import Qwen3Config, Qwen3ForCausalLM

    config = Qwen3Config(hidden_size=1024, intermediate_size=3072, num_hidden_layers=4,
                         head_dim=128, num_attention_heads=16, num_key_value_heads=8,
                         vocab_size=151936, tie_word_embeddings=True, use_cache=False)  # fmt: skip

    def step(model: nn.Module, ids: Tensor) -> Tensor:
        scores = torch.log_softmax(model(input_ids=ids).logits[:, -1].float(), -1)
        return scores.gather(-1, scores.argmax(-1, keepdim=True))

    return Qwen3ForCausalLM(config).eval(), step, [tokens(151936, 16, 1, scale)]


def gpt2_train(scale: int) -> Case:
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(n_layer=2, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, use_cache=False)
    return language_model(GPT2LMHeadModel(config), 8, 1024, scale)


def vit_train(scale: int) -> Case:
    import timm

    return classifier(timm.create_model("vit_base_patch16_224", depth=2), 128, scale)


def resnet_train(scale: int) -> Case:
    from torchvision.models.resnet import Bottleneck, ResNet

    return classifier(ResNet(Bottleneck, [1, 1, 1, 1]), 64, scale)


def convnext_train(scale: int) -> Case:
    import timm

    return classifier(timm.create_model("convnext_tiny", depths=(1, 1, 1, 1)), 64, scale)


def unet_infer(scale: int) -> Case:
    def stage(given: int, width: int, stride: int) -> list[nn.Module]:
        return [nn.GroupNorm(32, given), nn.SiLU(), nn.Conv2d(given, width, 3, stride, 1)]

    model = nn.Sequential(
        nn.Conv2d(4, 320, 3, 1, 1),
        *stage(320, 320, 1),
        *stage(320, 640, 2),
        *stage(640, 640, 1),
        *stage(640, 1280, 2),
        *stage(1280, 4, 1),
    )
    latents = torch.randn(2, 4, 128 // scale, 128 // scale)
    return model.eval(), lambda m, x: m(x), [latents]


MODELS = [
    llama_train,
    qwen3_decode,
    gpt2_train,
    vit_train,
    resnet_train,
    convnext_train,
    unet_infer,
]
