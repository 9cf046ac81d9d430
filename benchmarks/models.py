"""Times a training step of three public architectures, under Inductor and under redtune.

It needs a GPU, transformers and timm. The weights are random, and the layers few.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

Training = tuple[torch.nn.Module, Callable[..., torch.Tensor], list[torch.Tensor]]
"""A model, the function of it and the inputs that gives the loss, and those inputs."""
STEPS = 10


def _on_images(name: str, batch: int, layout: torch.memory_format, **settings: Any) -> Training:
    import timm  # noqa: PLC0415

    def loss(model: torch.nn.Module, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(model(images).float(), labels)

    model = timm.create_model(name, drop_path_rate=0, **settings).to(memory_format=layout)
    images = torch.randn(batch, 3, 224, 224).contiguous(memory_format=layout)
    return model, loss, [images, torch.randint(1000, (batch,))]


def bert_with_dropout(scale: int) -> Training:
    from transformers import BertConfig, BertForMaskedLM  # noqa: PLC0415

    model = BertForMaskedLM(BertConfig(num_hidden_layers=2))
    ids = torch.randint(model.config.vocab_size, (max(1, 16 // scale), 512 // scale))
    return model, lambda model, ids: model(input_ids=ids, labels=ids).loss, [ids]


def efficientnet_channels_first(scale: int) -> Training:
    return _on_images("test_efficientnet", max(2, 256 // scale**2), torch.contiguous_format)


def swin(scale: int) -> Training:
    name, batch = "swin_tiny_patch4_window7_224", max(2, 64 // scale**2)
    return _on_images(name, batch, torch.channels_last, depths=(2, 1), num_heads=(3, 6))


MODELS = [bert_with_dropout, efficientnet_channels_first, swin]
"""Each takes the factor by which to shrink its inputs."""


def busy_us(trace: torch.profiler.profile) -> float:
    """The time in which any kernel runs. One that is launched early overlaps the one before."""
    spans = [
        e.time_range for e in trace.events() if e.device_type == torch.autograd.DeviceType.CUDA
    ]
    total = end = 0.0
    for span in sorted(spans, key=lambda span: span.start):
        total += max(0.0, span.end - max(span.start, end))
        end = max(end, span.end)
    return total


def measure(build: Callable[[int], Training], **compiling: Any) -> str:
    torch.manual_seed(0)
    torch.compiler.reset()
    with torch.device("cuda"):
        model, loss, inputs = build(1)
    model = model.bfloat16().train()
    inputs = [x.bfloat16() if x.is_floating_point() else x for x in inputs]
    compiled = torch.compile(loss, dynamic=False, **compiling)

    def seconds(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            model.zero_grad()
            compiled(model, *inputs).backward()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    first, _, wall = seconds(1), seconds(1), seconds(STEPS)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as trace:
        seconds(STEPS)
    busy = busy_us(trace) / STEPS
    return f"first step {first:.0f} s, then {wall * 1e6:.0f} us with {busy:.0f} us of kernels"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="redtune's database")
    options = {"db": parser.parse_args().db}
    for build in MODELS:
        print(build.__name__, "under Inductor:", measure(build))
        print(build.__name__, "under redtune:", measure(build, backend="redtune", options=options))


if __name__ == "__main__":
    main()
