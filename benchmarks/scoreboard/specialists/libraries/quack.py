"""QuACK's kernels in their default configurations, each called as QuACK's own wrapper calls it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..cute import CuteKernels, Kernel
from ..operations import Operation, Workload, recognise
from ..route import Library, Route, selects, topk_outputs


def softmax(kernel: Kernel, x: Tensor) -> Tensor:
    kernel(x, y := torch.empty_like(x))
    return y


def norm(kernel: Kernel, x: Tensor, w: Tensor, b: Tensor | None = None, *, eps: float) -> Tensor:
    kernel(x, w, b, None, y := torch.empty_like(x), None, None, None, eps)
    return y


def add_rmsnorm(kernel: Kernel, x: Tensor, res: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    total, y = torch.empty_like(x), torch.empty_like(x)
    kernel(x, w, None, res, y, total, None, None, 1e-6)
    return total, y


def cross_entropy(kernel: Kernel, x: Tensor, target: Tensor) -> Tensor:
    loss = x.new_empty(len(x), dtype=torch.float32)
    kernel(x, target.view(-1), None, loss, None, None, None, -100)
    return loss


def rmsnorm_backward(
    kernel: Kernel, x: Tensor, dy: Tensor, w: Tensor, r: Tensor, *, blocks: int
) -> tuple[Tensor, Tensor]:
    dx, dw = torch.empty_like(x), x.new_empty(blocks, len(w), dtype=torch.float32)
    kernel(x, w, dy, None, r.view(-1), None, dx, dw, None, None, blocks)
    return dx, dw.sum(0).to(w.dtype)


def layernorm_backward(
    kernel: Kernel, x: Tensor, dy: Tensor, w: Tensor, mean: Tensor, r: Tensor, *, blocks: int
) -> tuple[Tensor, Tensor, Tensor]:
    dx = torch.empty_like(x)
    dw, db = (x.new_empty(blocks, len(w), dtype=torch.float32) for _ in range(2))
    kernel(x, w, dy, None, r.view(-1), mean.view(-1), dx, dw, None, db, blocks)
    return dx, dw.sum(0), db.sum(0)


def topk_softmax(kernel: Kernel, op: Operation, x: Tensor) -> tuple[Tensor, Tensor]:
    kernel(x, *(outputs := topk_outputs(op, x)))
    return outputs


CALLS: dict[str, Callable[..., Any]] = {
    "softmax": softmax,
    "rmsnorm": partial(norm, eps=1e-6),
    "layernorm": partial(norm, eps=1e-5),
    "add_rmsnorm": add_rmsnorm,
    "cross_entropy": cross_entropy,
    "rmsnorm_backward": rmsnorm_backward,
    "layernorm_backward": layernorm_backward,
}


class Peer(Library):
    def __init__(self, site: Path) -> None:
        super().__init__(site)
        self.kernels = CuteKernels(site, "quack_cute")

    def routes(self, workload: Workload) -> Iterator[Route]:
        if not (op := recognise(workload)) or (kernel := self.kernels.find(op)) is None:
            return
        if op.kind == "topk_softmax":
            check = selects(op, ordered=True, then=lambda values: values.softmax(-1))
            yield Route("cute", partial(topk_softmax, kernel, op), check)
        else:
            yield Route("cute", partial(CALLS[op.kind], kernel, **self.kernels.settings[op.key]))
