"""Loads the CuTe DSL kernels that compile_cute.py built, so that timing needs no compiler."""

import json
from collections.abc import Callable
from pathlib import Path

import tvm_ffi

from .operations import Operation

Kernel = Callable[..., None]


class CuteKernels:
    def __init__(self, site: Path, name: str) -> None:
        self.name = name
        self.module = tvm_ffi.load_module(str(site / f"native/{name}.so"))
        # For each operation's key, the numbers that its launch needs.
        self.settings: dict[str, dict[str, int]] = json.loads(
            (site / f"native/{name}.json").read_text()
        )

    def find(self, op: Operation) -> Kernel | None:
        return self.module[f"{self.name}_{op.key}"] if op.key in self.settings else None
