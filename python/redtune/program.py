"""A program and example tensors, with no job file."""

import ast
import inspect
import json
import math
import numbers
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from redtune import command, table
from redtune.frameworks import FRAMEWORKS
from redtune.op import Op

ALIGNMENT = 16


class Program:
    """Runs on the schedule that the cost model predicts, until `tune` measures a better one."""

    def __init__(self, workload: dict[str, Any], device: int | None, database: Path | None) -> None:
        self.workload = workload
        """As a job file would hold it."""
        self._device = device
        self._folder = tempfile.TemporaryDirectory(prefix="redtune-")
        self._job = Path(self._folder.name, "job.json")
        self._job.write_text(json.dumps({"workloads": [workload]}))
        self._database = database or Path(self._folder.name, "kernels.db")
        self._tables: list[table.Table] = []
        few_trials = [] if workload["dims"] else ["--trials", "2"]
        self.op = self._search("--predict", *few_trials)

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.op(*inputs, **options)

    def tune(self, budget: float | None = None) -> "Program":
        """Searches on the GPU, for at most about `budget` seconds, and switches to the winner."""
        if self._device is None:
            raise TypeError("tuning needs a GPU, and the example tensors are on the CPU")
        self.op = self._search(*([] if budget is None else ["--budget", str(budget)]))
        return self

    def _search(self, *flags: object) -> Op:
        place = ["--target", "h100"] if self._device is None else ["--devices", str(self._device)]
        command.run("tune", self._job, "--db", self._database, *place, *flags)
        # Earlier kernels stay loaded, since a stream or a graph may still hold them.
        if self._device is None:
            self._tables.append(table.open(self._database, "cpu", "h100"))
        else:
            self._tables.append(table.open(self._database, self._device))
        return self._tables[-1][self.workload["name"]]


def _scalar_type(value: numbers.Number) -> str:
    if isinstance(value, numbers.Integral):
        return "bool" if isinstance(value, bool) else "i64"
    return "f32" if isinstance(value, numbers.Real) else "c64"


def _describe(name: str, tensor: object, axes: Mapping[int, str]) -> tuple[dict[str, Any], int]:
    """A job file's description of the tensor, and its device."""
    kind, shape, strides, address, size, device = FRAMEWORKS[type(tensor)].describe(tensor, name)
    if outside := [axis for axis in axes if not -len(shape) <= axis < len(shape)]:
        raise ValueError(f"{name} has no axis {outside[0]}")
    extents = [axes.get(i) or axes.get(i - len(shape)) or str(n) for i, n in enumerate(shape)]
    described = {"type": f"{kind}[{', '.join(extents)}]", "offset": address % ALIGNMENT // size}
    dense = all(n <= 1 or strides[i] == math.prod(shape[i + 1 :]) for i, n in enumerate(shape))
    return described | ({} if dense else {"strides": strides}), device


def _last_name(lines: list[str]) -> str:
    """What the last line assigns to. If it is no assignment, the parser will say so."""
    try:
        return ast.unparse(ast.parse(lines[-1]).body[-1].targets[0])  # type: ignore[attr-defined]
    except (SyntaxError, AttributeError, IndexError):
        return ""


def compile(
    program: str | Sequence[str],
    inputs: Mapping[str, Any],
    *,
    outputs: Sequence[str] | None = None,
    dims: Mapping[str, Any] | None = None,
    axes: Mapping[str, Mapping[int, str]] | None = None,
    invariant_over: Sequence[str] = (),
    name: str = "program",
    db: str | PathLike[str] | None = None,
) -> Program:
    """Builds `program` for tensors like `inputs`, which it then takes in the same order.

    The output is the last line's, unless `outputs` names others. `dims` are as in a job file, and
    `axes` says where they stand, as in `{"x": {0: "M"}}`. With `db`, results are kept there.
    """
    text = inspect.cleandoc(program) if isinstance(program, str) else "\n".join(program)
    lines = [line for line in text.splitlines() if line.strip()]
    axes = axes or {}
    if unknown := axes.keys() - inputs.keys():
        raise ValueError(f"axes names {sorted(unknown)}, which are not inputs")
    described: dict[str, object] = {}
    devices = set()
    for key, value in inputs.items():
        if isinstance(value, numbers.Number):
            described[key] = _scalar_type(value)
        else:
            described[key], device = _describe(key, value, axes.get(key, {}))
            devices.add(device if device >= 0 else None)
    if len(devices) != 1:
        raise ValueError("the inputs must include tensors, all on one device")
    workload = {
        "name": name,
        "dims": dict(dims or {}),
        "inputs": described,
        "program": lines,
        "outputs": list(outputs or [_last_name(lines)]),
        "invariant_over": list(invariant_over),
    }
    return Program(workload, devices.pop(), Path(db) if db else None)
