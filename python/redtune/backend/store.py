"""A database or bundle as the back end uses it: to tune into, to ask, and to load kernels from."""

import functools
import json
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock

from redtune import _core, command
from redtune.backend.options import Options
from redtune.backend.workload import Workload
from redtune.frameworks import FRAMEWORKS

FIXED_SHAPE_LIMITS = ("--trials", 48, "--budget", 8)
DIMS_LIMITS = ("--budget", 3)
"""These keep the wait near that for Inductor. Several fixed shapes are searched at once."""
PROGRESS = re.compile(r"\[\d+/\d+\] (?P<name>\w+)(?: failed: (?P<why>.*))?")


@dataclass(frozen=True)
class Times:
    """Of one region on the GPU, in microseconds."""

    redtune: float
    inductor: float


@dataclass(frozen=True)
class Holding:
    is_measured: bool
    """On this model of GPU."""
    covers: bool
    """Whether the present sizes lie in its dims' ranges."""
    times: Times | None


def tell(message: str) -> None:
    print(f"redtune: {message}", file=sys.stderr, flush=True)


@functools.cache
def _gpu(number: int) -> _core.GraphGpu:
    return _core.GraphGpu(number)


@functools.lru_cache(1)
def _shelf(path: Path, device: torch.device, _version: int) -> _core.Shelf:
    """A model with many graphs reads an unchanged file once."""
    gpu = _gpu(device.index) if device.type == "cuda" else None
    return _core.Shelf(path, gpu, command.CPU_TARGET)


def _shelf_at(path: Path, device: torch.device) -> _core.Shelf | None:
    is_blank = not path.exists() or path.stat().st_size == 0
    return None if is_blank else _shelf(path, device, path.stat().st_ctime_ns)


def load_op(database: str, device: str, workload: str) -> _core.GraphOp:
    """Inductor's code calls this when it is imported, perhaps from a cache and much later.

    If it raises then, PyTorch drops the cached code and compiles the graph again.
    """
    name, shelf = json.loads(workload)["name"], _shelf_at(Path(database), torch.device(device))
    if not shelf or not shelf.find(name, workload):
        raise _core.InputError(f"{database} no longer holds {name}")
    return shelf.load(name, FRAMEWORKS[torch.Tensor])


def op_for(workload: Workload, options: Options) -> _core.GraphOp:
    return load_op(str(options.db), str(workload.device), json.dumps(workload.entry))


class Store:
    def __init__(self, options: Options, device: torch.device) -> None:
        self._options = options
        self._device = device
        self._shelf: _core.Shelf | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Of the processes that want the same regions, one tunes them and the others find them."""
        self._options.db.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._options.db}.lock"):
            self.read()
            yield

    def read(self) -> None:
        self._shelf = _shelf_at(self._options.db, self._device)

    def find(self, workload: Workload) -> Holding | None:
        found = self._shelf and self._shelf.find(workload.name, json.dumps(workload.entry))
        if not found:
            return None
        is_measured, ranges, times = found
        sizes = zip(workload.dims.examples(), ranges, strict=True)
        covers = all(low <= size <= high for size, (low, high) in sizes)
        return Holding(is_measured, covers, Times(*times) if times else None)

    def note(self, workload: Workload, times: Times) -> None:
        assert self._shelf is not None
        self._shelf.store(workload.name, times.redtune, times.inductor)

    def tune(self, workloads: Sequence[Workload]) -> dict[str, str]:
        """Runs `redtune tune`, and shows its progress. Returns why each failed one did, by name."""
        if workloads:
            tell(f"tuning into {self._options.db}; new regions: {len(workloads)}")
        failures: dict[str, str] = {}
        for has_dims in {bool(each.dims.symbols) for each in workloads}:
            alike = [each for each in workloads if bool(each.dims.symbols) == has_dims]
            failures |= self._run_tuner(alike, self._flags(has_dims))
        self.read()
        return {each.name: failures[each.name] for each in workloads if not self.holds_enough(each)}

    def holds_enough(self, workload: Workload) -> bool:
        """Whether tuning it has nothing to add in this mode."""
        held = self.find(workload)
        return bool(held and held.covers and (held.is_measured or self._options.mode != "tune"))

    def _flags(self, has_dims: bool) -> list[object]:
        place = command.device_flags(self._device.index if self._device.type == "cuda" else None)
        if self._options.mode == "predict":
            return [*place, "--predict", "--trials", 1]
        if self._options.budget:
            return [*place, "--budget", self._options.budget]
        return [*place, *(DIMS_LIMITS if has_dims else FIXED_SHAPE_LIMITS)]

    def _run_tuner(self, workloads: Sequence[Workload], flags: list[object]) -> dict[str, str]:
        """Returns what the tuner last said of each workload, or else its last words of all."""
        errors: dict[str, str] = {}
        line = "redtune ended without a word"
        with tempfile.NamedTemporaryFile("w", prefix="redtune-", suffix=".json") as job:
            print(
                json.dumps({"workloads": [each.entry for each in workloads]}), file=job, flush=True
            )
            for line in command.follow("tune", job.name, "--db", self._options.db, *flags):
                if progress := PROGRESS.match(line):
                    errors[progress["name"]] = progress["why"] or line
                    tell(line)
        return {each.name: errors.get(each.name, line) for each in workloads}
