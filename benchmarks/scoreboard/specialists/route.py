"""What a library offers for a workload, and how its result is checked."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peers
import torch
from torch import Tensor

from .operations import Operation, Workload

Arguments = Sequence[Any]


@dataclass(frozen=True)
class Reference:
    """A workload's first set of inputs, and eager PyTorch's results on it."""

    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    may_differ: float


Check = Callable[[Sequence[Tensor], Reference], bool]


def matches(got: Sequence[Tensor], reference: Reference) -> bool:
    """The check that peers.py applies to redtune."""
    pairs = zip(got, reference.outputs, strict=True)
    return all(peers.agrees(g.reshape(w.shape), w, reference.may_differ) for g, w in pairs)


def selects(op: Operation, ordered: bool, then: Callable[[Tensor], Tensor] = torch.clone) -> Check:
    """The check of `(then(values), indices)` of a top-k, whichever way its ties went."""
    largest = op.kind != "bottomk"

    def check(got: Sequence[Tensor], reference: Reference) -> bool:
        x, values, indices = reference.inputs[0], got[0], got[1].long()
        if indices.min() < 0 or indices.max() >= op.length or not indices.sort()[0].diff().all():
            return False
        chosen, best = x.gather(1, indices), x.topk(op.k, largest=largest)[0]
        in_order = chosen if ordered else chosen.sort(descending=largest)[0]
        # Not exact, since QuACK keeps each index in the lowest bits of its value.
        right_places = torch.allclose(in_order, best, rtol=1e-4)
        return bool(right_places and torch.allclose(values, then(chosen), rtol=1e-3))

    return check


def unchanged(*inputs: Tensor) -> Arguments:
    return inputs


def copies(*inputs: Tensor) -> Arguments:
    """For a route that overwrites its inputs, which the other routes share."""
    return [tensor.clone() for tensor in inputs]


@dataclass(frozen=True)
class Route:
    """One way in which a library computes a workload."""

    name: str
    call: Callable[..., Any]
    check: Check = matches
    # Turns a set of inputs into the arguments of `call`. It is not timed.
    adapt: Callable[..., Arguments] = unchanged
    # False for a top-k that leaves out the sort, or the work after it.
    whole: bool = True

    def first_result(self, sets: Sequence[Arguments]) -> Sequence[Tensor]:
        return tuple(peers.as_tuple(self.call(*sets[0])))

    def time_us(self, sets: Sequence[Arguments]) -> float:
        return float(peers.time_us(self.call, sets))


class Library:
    """A specialist. Each module of `libraries` has a subclass named `Peer`."""

    def __init__(self, site: Path) -> None:
        self.site = site

    def routes(self, workload: Workload) -> Iterator[Route]:
        """Yields nothing for a workload that the library does not compute."""
        raise NotImplementedError

    def compile(self, workloads: list[Workload]) -> None:
        """Compiles in parallel what the routes need, and ends before anything is timed."""

    def native(self, name: str) -> ctypes.CDLL:
        return ctypes.CDLL(str(self.site / f"native/{name}.so"))


def scratch() -> tuple[Tensor, int]:
    """Temporary storage and its size. A library that needs more returns an error."""
    size = 64 << 20
    return torch.empty(size, device="cuda", dtype=torch.uint8), size


def topk_outputs(op: Operation, x: Tensor) -> tuple[Tensor, Tensor]:
    return x.new_empty(op.rows, op.k), x.new_empty(op.rows, op.k, dtype=torch.int32)
