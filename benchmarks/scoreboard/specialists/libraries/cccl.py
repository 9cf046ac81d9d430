"""The current CUB, from `cuda-cccl`: reductions, scans, segments and top-k."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import peers
import torch
from torch import Tensor

from ..operations import SELECTIONS, Operation, Workload, recognise
from ..route import Library, Reference, Route, matches, scratch, selects, topk_outputs


def matches_in_low_half(got: Sequence[Tensor], reference: Reference) -> bool:
    """A row's argmax is a pair of an i32 index and the value."""
    return matches([got[0] & 0xFFFFFFFF], reference)


class Peer(Library):
    @cached_property
    def storage(self) -> tuple[Tensor, int]:
        return scratch()

    def launch(self, entry: Any, *args: Tensor | int) -> None:
        peers.invoke(entry, *self.storage, *args)

    def routes(self, workload: Workload) -> Iterator[Route]:
        if not (op := recognise(workload)):
            return
        if op.kind in SELECTIONS:
            yield from self.topk(op)
        elif op.kind == "cumsum":
            yield from self.scan(op)
        elif op.kind.startswith("segment"):
            yield from self.segments(op)
        else:
            yield from self.reduce(op)

    def reduce(self, op: Operation) -> Iterator[Route]:
        extent = "whole" if op.rows == 1 else "rows"
        entry = getattr(self.native("cccl_reduce"), f"{extent}_{op.kind}_{op.dtype}", None)
        dtype = torch.int64 if op.kind == "argmax" or op.dtype == "i32" else peers.DTYPES[op.dtype]

        def call(x: Tensor) -> Tensor:
            out = x.new_empty(op.rows + 1, dtype=dtype)  # A whole argmax puts its value last.
            self.launch(entry, x, out, op.rows, op.length)
            return out[:-1]

        if entry:
            yield Route(extent, call, matches_in_low_half if op.kind == "argmax" else matches)

    def scan(self, op: Operation) -> Iterator[Route]:
        def call(entry: Any, x: Tensor) -> Tensor:
            self.launch(entry, x, out := torch.empty_like(x), op.rows, op.length)
            return out

        for way in ["whole"] if op.rows == 1 else ["segmented", "by_key"]:
            if entry := getattr(self.native("cccl_scan"), f"{way}_cumsum_{op.dtype}", None):
                yield Route(way, partial(call, entry))

    def segments(self, op: Operation) -> Iterator[Route]:
        native, mean = self.native("cccl_segments"), op.kind == "segment_mean"

        def call(x: Tensor, offsets: Tensor) -> Tensor:
            out = x.new_empty(len(offsets) - 1, op.length)
            if op.length == 1:
                self.launch(native.vector_segments, x, offsets, out, len(out))
            else:
                sizes = len(out), op.rows, op.length
                self.launch(native.matrix_segments, x, offsets, out, *sizes, mean)
            return out

        if op.dtype == "f32" and not (mean and op.length == 1):
            yield Route("segmented", call)

    def topk(self, op: Operation) -> Iterator[Route]:
        def call(entry: Any, sizes: Sequence[int], x: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
            self.launch(entry, x, *(outputs := topk_outputs(op, x)), *sizes)
            return outputs

        if op.dtype != "f32":
            return
        native, largest = self.native("cccl_topk"), op.kind != "bottomk"
        for order, ordered in (("sorted", True), ("unsorted", False)):
            entry = getattr(native, f"{order}_{largest:d}_{op.length}_{op.k}")
            whole = ordered and op.kind in ("topk", "bottomk")
            yield Route(order, partial(call, entry, [op.rows]), selects(op, ordered), whole=whole)
        if op.rows == 1 and largest:
            one_row = partial(call, native.one_row, [op.length, op.k])
            yield Route("one_row_unsorted", one_row, selects(op, ordered=False), whole=False)
