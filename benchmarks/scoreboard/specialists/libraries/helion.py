"""Helion's Triton code, for its default configuration and a grid of others.

Its own search takes minutes a workload. Each configuration here is a route, so the fastest counts.
"""

import importlib.util
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import peers
from torch import Tensor
from torch._inductor.runtime import triton_compat

from ..operations import Operation, Workload, recognise
from ..route import Arguments, Library, Route

# Helion imports this name, which PyTorch 2.11 lacks.
vars(triton_compat).setdefault("IntelGPUError", type("IntelGPUError", (Exception,), {}))

import helion  # noqa: E402

from .. import helion_kernels  # noqa: E402

KERNELS = {
    "sum": "row_sum",
    **{name: name for name in ("softmax", "rmsnorm", "add_rmsnorm", "layernorm", "cross_entropy")},
}
TILES, WARPS = (2048, 8192, 32768), (4, 8, 16)


def as_rows(op: Operation, *inputs: Tensor) -> Arguments:
    """Matrices for the tensors of the first one's size, and vectors for the rest."""
    size = inputs[0].numel()
    return [t.view(op.rows, op.length) if t.numel() == size else t.view(-1) for t in inputs]


def configurations(op: Operation, default: helion.Config) -> dict[str, helion.Config]:
    """A block takes a tile of so many elements: several whole rows, or one in a loop."""
    found = {"default": default}
    width = 1 << (op.length - 1).bit_length()
    for tile, warps in product(TILES, WARPS):
        if not 8 <= tile // (32 * warps) <= 64 or tile // width > op.rows:
            continue
        sizes = [max(1, tile // width), min(tile, width)][: len(default.block_sizes)]
        loops = [None if tile >= width else tile] * len(default.reduction_loops)
        found[f"tile{tile}_warps{warps}"] = helion.Config(
            block_sizes=sizes, reduction_loops=loops, num_warps=warps
        )
    return found


def load(source: Path, name: str) -> Callable[..., Any]:
    spec = importlib.util.spec_from_file_location(source.stem, source)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[..., Any] = getattr(module, name)
    return function


def generate(workload: Workload, op: Operation, folder: Path) -> dict[str, Path]:
    """Writes each configuration's code, and runs it once to fill Triton's cache."""
    inputs = as_rows(op, *map(peers.make_input, workload["inputs"].values()))
    function = getattr(helion_kernels, KERNELS[op.kind])
    kernel = helion.kernel(function, static_shapes=True, fast_math=True).bind(tuple(inputs))
    sources = {}
    for route, config in configurations(op, kernel.config_spec.default_config()).items():
        sources[route] = folder / f"{workload['label']}_{route}.py"
        sources[route].write_text(kernel.to_triton_code(config))
        with suppress(Exception):  # It fails again as a route, and is recorded then.
            load(sources[route], KERNELS[op.kind])(*inputs)
    return sources


class Peer(Library):
    def __init__(self, site: Path) -> None:
        super().__init__(site)
        self.folder = tempfile.TemporaryDirectory()
        self.generated: dict[str, tuple[Operation, Future[dict[str, Path]]]] = {}

    def compile(self, workloads: list[Workload]) -> None:
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            for workload in workloads:
                op = recognise(workload)
                if op and op.kind in KERNELS and op.rows > 1:
                    future = pool.submit(generate, workload, op, Path(self.folder.name))
                    self.generated[workload["label"]] = op, future

    def routes(self, workload: Workload) -> Iterator[Route]:
        if workload["label"] not in self.generated:
            return
        op, future = self.generated[workload["label"]]
        for name, source in future.result().items():
            call = load(source, KERNELS[op.kind])
            yield Route(name, call, adapt=lambda *inputs: as_rows(op, *inputs))
