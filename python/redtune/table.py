"""A database or bundle, opened for one device."""

import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any, SupportsInt

from redtune._core import Source
from redtune.command import PROGRAM
from redtune.op import Op


class Table(Mapping[str, Op]):
    """The ops of one file, by their workloads' names."""

    def __init__(self, source: Source) -> None:
        self.target = source.target()
        """The GPU that they were tuned for."""
        self._source = source
        self._names = source.names()
        self._ops: dict[str, Op] = {}

    def __getitem__(self, name: str) -> Op:
        if name not in self._ops:
            if name not in self._names:
                raise KeyError(f"no workload is named {name!r}; there are {self._names}")
            self._ops[name] = Op(name, self._source.bind(name))
        return self._ops[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _gpu_number(device: Any) -> int | None:
    """None for the CPU."""
    if isinstance(device, SupportsInt) and not isinstance(device, float):
        return int(device)
    if str(device) == "cpu":
        return None
    if named := re.fullmatch(r"cuda:(\d+)", str(device)):
        return int(named[1])
    if str(device) == "cuda":
        torch = sys.modules.get("torch")
        return int(torch.cuda.current_device()) if torch and torch.cuda.is_initialized() else 0
    raise TypeError(f'device should be a GPU\'s number, "cuda:N" or "cpu", not {device!r}')


def open(path: str | PathLike[str], device: object = 0, target: str = "") -> Table:
    """Loads a file's kernels onto a GPU for good. The file holds code, so it must be trusted.

    `device` is a GPU's number, a name such as `"cuda:1"`, or PyTorch's or CuPy's device object.
    With `"cpu"` the kernels of `target` run on the CPU back end, which is slow and meant for tests.
    """
    number = _gpu_number(device)
    if number is None:
        return Table(Source.on_cpu(path, target, PROGRAM))
    if target:
        raise TypeError('a GPU picks its own kernels; target= goes with device="cpu"')
    source = Source.on_gpu(path, number)
    if not source.is_exact_match():
        warnings.warn(f"{path} was tuned for {source.target()}, not this GPU", stacklevel=2)
    return Table(source)
