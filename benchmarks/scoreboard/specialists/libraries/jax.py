"""XLA on the workload's own program. One executable makes the calls on all sets of inputs."""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jax
import peers
import torch
from torch import Tensor

from .. import trace
from ..jax_program import DTYPES, evaluate, is_expressible, stored_shape
from ..operations import Workload, layouts
from ..route import Arguments, Library, Route


def compile_calls(workload: Workload) -> Any:
    once = jax.jit(partial(evaluate, workload))

    def on_each(sets: list[Arguments]) -> list[Any]:
        results = [once(*sets[0])]
        for inputs in sets[1:]:  # The barrier keeps XLA from fusing or overlapping two calls.
            results[-1], ready = jax.lax.optimization_barrier((results[-1], inputs))
            results.append(once(*ready))
        return results

    inputs = layouts(workload)
    types = [jax.ShapeDtypeStruct(stored_shape(i), DTYPES[i.dtype]) for i in inputs]
    size = sum(math.prod(i.shape) * peers.DTYPES[i.dtype].itemsize for i in inputs)
    return jax.jit(on_each).lower([types] * peers.set_count(size)).compile()


def to_jax(workload: Workload, *inputs: Tensor) -> Arguments:
    torch.cuda.synchronize()
    shapes = map(stored_shape, layouts(workload))
    dense = (
        t.as_strided([math.prod(s)], [1], 0).view(s) for t, s in zip(inputs, shapes, strict=True)
    )
    return [jax.dlpack.from_dlpack(tensor) for tensor in dense]


def to_torch(array: jax.Array) -> Tensor:
    if array.dtype == DTYPES["f8e4m3"]:
        return to_torch(array.view("uint8").block_until_ready()).view(torch.float8_e4m3fn)
    return torch.from_dlpack(array)


class Executable(Route):
    """A route whose `call` takes all the sets at once."""

    def first_result(self, sets: Sequence[Arguments]) -> Sequence[Tensor]:
        return [to_torch(array) for array in self.call(sets)[0]]

    def time_us(self, sets: Sequence[Arguments]) -> float:
        return trace.time_us(partial(self.call, sets), len(sets))


class Peer(Library):
    def __init__(self, site: Path) -> None:
        super().__init__(site)
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs memory too.
        jax.config.update("jax_enable_x64", True)
        if jax.default_backend() != "gpu":
            raise RuntimeError("JAX sees no GPU")
        self.compiled: dict[str, Future[Any]] = {}

    def compile(self, workloads: list[Workload]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for workload in filter(is_expressible, workloads):
                self.compiled[workload["label"]] = pool.submit(compile_calls, workload)

    def routes(self, workload: Workload) -> Iterator[Route]:
        if future := self.compiled.pop(workload["label"], None):
            run, adapt = future.result(), partial(to_jax, workload)
            yield Executable("xla", lambda sets: jax.block_until_ready(run(sets)), adapt=adapt)
