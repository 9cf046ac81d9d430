"""FlashInfer's CUDA C++ and CuTe DSL kernels, all without dependent launch."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import product
from typing import Any

import peers
import torch
import tvm_ffi
from torch import Tensor

from ..cute import CuteKernels, Kernel
from ..operations import SELECTIONS, Operation, Workload, recognise
from ..route import Library, Route, copies, scratch, selects, topk_outputs

NORMS = ("rmsnorm", "add_rmsnorm", "layernorm")


def rmsnorm(kernel: Kernel, x: Tensor, w: Tensor) -> Tensor:
    kernel(x, w, y := torch.empty_like(x))
    return y


def add_rmsnorm(kernel: Kernel, x: Tensor, res: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    kernel(x, res, w)
    return res, x


def layernorm(kernel: Kernel, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    kernel(y := torch.empty_like(x), x, w, b)
    return y


def norm_route(name: str, op: Operation, kernel: Kernel) -> Route:
    if op.kind == "add_rmsnorm":
        return Route(name, partial(add_rmsnorm, kernel), adapt=copies)
    return Route(name, partial(rmsnorm if op.kind == "rmsnorm" else layernorm, kernel))


class Peer(Library):
    @cached_property
    def cute(self) -> CuteKernels:
        return CuteKernels(self.site, "flashinfer_cute")

    @cached_property
    def router(self) -> Any:
        return tvm_ffi.load_module(str(self.site / "native/flashinfer_router.so"))

    def routes(self, workload: Workload) -> Iterator[Route]:
        if not (op := recognise(workload)):
            return
        if op.kind in NORMS:
            yield from self.norms(op)
        elif op.dtype != "f32":
            return
        elif op.kind in SELECTIONS and op.kind != "bottomk":
            yield from self.topk(op)
        elif op.kind == "grouped_router":
            yield self.grouped_router(op)
        elif op.kind == "softmax":
            yield self.softmax(op)

    def norms(self, op: Operation) -> Iterator[Route]:
        eps = 1e-5 if op.kind == "layernorm" else 1e-6
        if (kernel := self.cute.find(op)) is not None:
            yield norm_route("cute", op, lambda *tensors: kernel(*tensors, op.rows, eps))
        if entry := getattr(self.native("flashinfer_fused"), f"{op.kind}_{op.dtype}", None):
            sizes = op.rows, op.length
            yield norm_route("cuda", op, lambda *tensors: peers.invoke(entry, *tensors, *sizes))

    def topk(self, op: Operation) -> Iterator[Route]:
        entry = self.native("flashinfer_topk").topk
        # FlashInfer's wrapper clears these on each replay of a graph, in case graphs run at once.
        states = torch.zeros(1 << 20, device="cuda", dtype=torch.uint8)

        def call(filtered: bool, ordered: bool, x: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
            outputs = topk_outputs(op, x)
            peers.invoke(entry, x, *outputs, states, op.rows, op.length, op.k, filtered, ordered)
            return outputs

        for filtered, ordered in product((True, False), repeat=2):
            name = ("filtered" if filtered else "radix") + ("_sorted" if ordered else "_unsorted")
            whole = ordered and op.kind == "topk"
            yield Route(name, partial(call, filtered, ordered), selects(op, ordered), whole=whole)

    def grouped_router(self, op: Operation) -> Route:
        kernel = self.router["NoAuxTc"]
        groups, groups_kept, scale = 8, 4, 2.5  # DeepSeek-V3's, as in the workload.

        def call(x: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
            outputs = topk_outputs(op, x)
            kernel(x, bias, groups, groups_kept, op.k, scale, *outputs, False, None)
            return outputs

        return Route("cuda", call)

    def softmax(self, op: Operation) -> Route:
        entry, storage = self.native("flashinfer_fused").softmax_f32, scratch()

        def call(x: Tensor) -> Tensor:
            peers.invoke(entry, *storage, x, y := torch.empty_like(x), op.rows, op.length)
            return y

        return Route("cuda", call)
