"""A database or bundle, opened for one device."""

import warnings
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Literal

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


def open(path: str | PathLike[str], device: int | Literal["cpu"] = 0, target: str = "") -> Table:
    """Loads a file's kernels onto GPU number `device`. The file holds code, so it must be trusted.

    With `device="cpu"` the kernels of `target` run on the CPU back end, which is slow and meant
    for tests.
    """
    if device == "cpu":
        return Table(Source.on_cpu(path, target, PROGRAM))
    if target:
        raise TypeError('a GPU picks its own kernels; target= goes with device="cpu"')
    source = Source.on_gpu(path, device)
    if not source.is_exact_match():
        warnings.warn(f"{path} was tuned for {source.target()}, not this GPU", stacklevel=2)
    return Table(source)
