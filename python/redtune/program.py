"""A program and example tensors, with no job file."""

import json
import math
import numbers
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from redtune import command, table
from redtune._core import gpu_count
from redtune.frameworks import FRAMEWORKS, TORCH_NAMES
from redtune.op import Op
from redtune.source_text import last_assigned, logical_lines

ALIGNMENT = 16
ALIGNMENT_IN_ORDER = 32
"""PyTorch's order for doubles depends on their address within so many bytes."""
DOUBLE_TYPES = re.compile(r"\b(f64|c128|float64|complex128|double|cdouble)\b", re.IGNORECASE)


class Program:
    """Runs on the schedule that the cost model predicts, until `tune` measures a better one."""

    def __init__(self, workload: dict[str, Any], device: int | None, database: Path | None) -> None:
        self.workload = workload
        """As a job file would hold it."""
        self._device = device
        self._kept_in = database
        self._make_folder()
        few_trials = [] if workload["dims"] else ["--trials", "2"]
        self.op = self._search("--predict", *few_trials)

    def _make_folder(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="redtune-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._job = folder / "job.json"
        self._job.write_text(json.dumps({"workloads": [self.workload]}))
        self._database = self._kept_in or folder / "kernels.db"

    def __getstate__(self) -> tuple[Any, ...]:
        return self.workload, self._device, self._kept_in, self.op

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.workload, self._device, self._kept_in, self.op = state
        self._make_folder()

    def __call__(self, /, *inputs: Any, **options: Any) -> Any:
        return self.op(*inputs, **options)

    def tune(self, budget: float | None = None) -> "Program":
        """Searches on the GPU, for at most about `budget` seconds, and switches to the winner."""
        if self._device is None:
            raise TypeError("tuning needs a GPU, and this program was compiled for the CPU")
        self.op = self._search(*([] if budget is None else ["--budget", str(budget)]))
        return self

    def _search(self, *flags: object) -> Op:
        place = command.device_flags(self._device)
        command.run("tune", self._job, "--db", self._database, *place, *flags)
        if self._device is None:
            return table.open(self._database, "cpu", command.CPU_TARGET)[self.workload["name"]]
        return table.open(self._database, self._device)[self.workload["name"]]


def _numpy_type(value: object) -> str:
    return type(value).__name__ if type(value).__module__ == "numpy" else ""


def _is_bool(value: object) -> bool:
    return isinstance(value, bool) or _numpy_type(value) in ("bool", "bool_")


def _scalar_type(value: object, uses_doubles: bool) -> str:
    """A double keeps its digits in a program that uses doubles, and widens no other."""
    if _is_bool(value):
        return "bool"
    if isinstance(value, numbers.Integral):
        return "i64"
    wide = uses_doubles and _numpy_type(value) not in ("float16", "float32", "complex64")
    if isinstance(value, numbers.Real):
        return "f64" if wide else "f32"
    return "c128" if wide else "c64"


def _inspect(name: str, tensor: Any) -> tuple[str, list[int], list[int], int, int, int | None]:
    """Its type, shape, strides, address, element size and device. A meta tensor has no device."""
    if getattr(tensor, "is_meta", False) is not True:
        return FRAMEWORKS[type(tensor)].describe(tensor, name)
    kinds = {f"torch.{own}": kind for kind, own in TORCH_NAMES.items()}
    if str(tensor.dtype) not in kinds:
        raise TypeError(f"{name} holds a type that redtune lacks")
    size = tensor.element_size()
    address = tensor.storage_offset() * size
    return kinds[str(tensor.dtype)], list(tensor.shape), list(tensor.stride()), address, size, None


def _strides(shape: list[int], strides: list[int], extents: list[str]) -> list[int | str]:
    """An axis that steps right over an inner one goes on doing so when that one's extent varies."""
    formulas: list[int | str] = list(strides)
    axes = [axis for axis, size in enumerate(shape) if size > 1 or not extents[axis].isdigit()]
    for inner, outer in pairwise(sorted(axes, key=lambda axis: (strides[axis], shape[axis]))):
        varies = isinstance(formulas[inner], str) or not extents[inner].isdigit()
        if varies and 0 < strides[outer] == strides[inner] * shape[inner]:
            formulas[outer] = f"{formulas[inner]} * ({extents[inner]})"
    return formulas


def _describe(
    name: str, tensor: Any, axes: Mapping[int, str], alignment: int
) -> tuple[dict[str, Any], int | None]:
    """A job file's description of the tensor, and its device."""
    kind, shape, strides, address, size, device = _inspect(name, tensor)
    if outside := [axis for axis in axes if not -len(shape) <= axis < len(shape)]:
        raise ValueError(f"{name} has no axis {outside[0]}")
    extents = [axes.get(i) or axes.get(i - len(shape)) or str(n) for i, n in enumerate(shape)]
    described = {"type": f"{kind}[{', '.join(extents)}]", "offset": address % alignment // size}
    dense = all(n <= 1 or strides[i] == math.prod(shape[i + 1 :]) for i, n in enumerate(shape))
    return described | ({} if dense else {"strides": _strides(shape, strides, extents)}), device


def _describe_inputs(
    inputs: Mapping[str, Any],
    axes: Mapping[str, Mapping[int, str]],
    lines: Sequence[str],
    alignment: int,
) -> tuple[dict[str, object], set[int | None]]:
    """A job file's `inputs`, and the GPUs that hold them, with None for the CPU."""
    if unknown := axes.keys() - inputs.keys():
        raise ValueError(f"axes names {sorted(unknown)}, which are not inputs")
    tensors = {
        name: _describe(name, value, axes.get(name, {}), alignment)
        for name, value in inputs.items()
        if not isinstance(value, numbers.Number) and not _is_bool(value)
    }
    devices = {at if at >= 0 else None for _, at in tensors.values() if at is not None}
    if not tensors or len(devices) > 1:
        raise ValueError("the inputs must include tensors, all on one device")
    code = [re.sub("#.*", "", line) for line in lines]
    types = [described["type"] for described, _ in tensors.values()]
    uses_doubles = any(map(DOUBLE_TYPES.search, types + code))
    return {
        name: tensors[name][0] if name in tensors else _scalar_type(value, uses_doubles)
        for name, value in inputs.items()
    }, devices


def _device(given: object, of_examples: set[int | None]) -> int | None:
    if given is not None:
        return table.gpu_number(given)
    if of_examples:
        return next(iter(of_examples))
    return table.gpu_number("cuda") if gpu_count() > 0 else None


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if given and isinstance(given, str) else list(given)


def compile(
    program: str | Sequence[str],
    inputs: Mapping[str, Any],
    *,
    outputs: str | Sequence[str] | None = None,
    dims: Mapping[str, Any] | None = None,
    axes: Mapping[str, Mapping[int, str]] | None = None,
    in_place: Mapping[str, str] | None = None,
    invariant_over: str | Sequence[str] = (),
    order: str | None = None,
    name: str = "program",
    db: str | PathLike[str] | None = None,
    device: object = None,
) -> Program:
    """Builds `program` for tensors like `inputs`, which it then takes in the same order.

    The outputs are the last statement's, unless `outputs` names others. `dims`, `in_place` and
    `order` are as in a job file, and `axes` says where the dims stand, as in `{"x": {0: "M"}}`.
    With `db`, results are kept there. `device` is that of the inputs by default, and for PyTorch's
    meta tensors the current GPU if there is one.
    """
    lines = logical_lines(program)
    alignment = ALIGNMENT_IN_ORDER if order else ALIGNMENT
    described, devices = _describe_inputs(inputs, axes or {}, lines, alignment)
    workload = {
        "name": name,
        "dims": dict(dims or {}),
        "inputs": described,
        "program": lines,
        "outputs": _names(outputs or last_assigned(lines)),
        "in_place": dict(in_place or {}),
        "invariant_over": _names(invariant_over),
        "order": order,
    }
    return Program(workload, _device(device, devices), Path(db) if db else None)
