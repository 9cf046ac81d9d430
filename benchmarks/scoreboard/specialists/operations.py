"""Recognises, in a workload's `meta.torch`, an operation that libraries ship."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Workload = dict[str, Any]

# The first pattern that matches the start of `meta.torch` names the operation. A false match
# cannot give a false time, since each result is checked against `meta.torch` itself.
PATTERNS = {
    "softmax": r"torch\.softmax\(x, -1\)$",
    "rmsnorm": r"F\.rms_norm\(x, ",
    "add_rmsnorm": r"\(h := x \+ res, F\.rms_norm\(",
    "rmsnorm_backward": r"torch\.ops\.aten\._fused_rms_norm_backward\(",
    "layernorm": r"F\.layer_norm\(x, ",
    "layernorm_backward": r"\(+g := dy\.float\(\) \* w\) - g\.mean\(-1, ",
    "groupnorm_silu": r"F\.silu\(F\.group_norm\(",
    "groupnorm_backward": r"\(+g := dy \* w\) - g\.mean\(\(2, 3\), ",
    "cross_entropy": r"F\.cross_entropy\(",
    "smoothed_cross_entropy": r"\(torch\.where\(ok := t >= 0, ",
    "topk": r"tuple\(torch\.topk\(x, (?P<k>\d+)\)\)$",
    "bottomk": r"tuple\(torch\.topk\(x, (?P<k>\d+), largest=False\)\)$",
    "topk_softmax": r"\(\(t := torch\.topk\(x, (?P<k>\d+)\)\)\[0\]\.softmax\(-1\)",
    "topk_sample": r"\(t := torch\.topk\(x, (?P<k>\d+)\)\)\[1\]\.gather\(",
    "grouped_router": r"\(2\.5 \* \(t := x\.sigmoid\(\).*\.topk\((?P<k>\d+)\)\[1\]",
    "segment_sum": r"torch\.segment_reduce\(x, 'sum', ",
    "segment_mean": r"torch\.segment_reduce\(x, 'mean', ",
}
REDUCTION = r"torch\.(?:linalg\.)?(?P<kind>\w+)\(x(?:, dim=\(?(?P<axes>[\d, ]+)\)?)?\)$"
SCAN = r"x\.(?P<kind>cumsum)\((?P<axes>\d+)"
SELECTIONS = ("topk", "bottomk", "topk_softmax", "topk_sample")


@dataclass(frozen=True)
class Layout:
    """An input of a workload. `strides` is empty for a dense one."""

    dtype: str
    shape: list[int]
    strides: list[int]
    offset: int


@dataclass(frozen=True)
class Operation:
    """An operation whose first input is `rows` dense rows of `length` elements."""

    kind: str
    dtype: str
    rows: int
    length: int
    k: int = 0

    @property
    def key(self) -> str:
        """What a kernel that is compiled ahead is specialised on."""
        return f"{self.kind}_{self.dtype}_{self.length}_{self.k}"


def layouts(workload: Workload) -> list[Layout]:
    result = []
    for given in workload["inputs"].values():
        spec: dict[str, Any] = {"type": given} if isinstance(given, str) else given
        dtype, dims = spec["type"].rstrip("]").split("[")
        shape = [int(dim) for dim in dims.split(",") if dim.strip()]
        result.append(Layout(dtype, shape, spec.get("strides", []), spec.get("offset", 0)))
    return result


def recognise(workload: Workload) -> Operation | None:
    first, source = layouts(workload)[0], workload["meta"]["torch"]
    rank = len(first.shape)

    def from_axis(kind: str, axis: int, k: int = 0) -> Operation:
        rows, length = math.prod(first.shape[:axis]), math.prod(first.shape[axis:])
        return Operation(kind, first.dtype, rows, length, k)

    if first.strides:
        return None
    for kind, pattern in PATTERNS.items():
        if match := re.match(pattern, source):
            axis = 1 if kind.startswith("segment") else rank - 1  # Segments are runs of rows.
            return from_axis(kind, axis, int(match.groupdict().get("k", 0)))
    if match := re.match(REDUCTION, source) or re.match(SCAN, source):
        axes = [int(a) for a in match["axes"].split(",")] if match["axes"] else list(range(rank))
        if axes == list(range(axes[0], rank)):
            return from_axis(match["kind"], axes[0])
    return None


def operations_of(jobs: list[Path]) -> list[Operation]:
    """The operations of the jobs' workloads of fixed shape."""
    workloads = [w for job in jobs for w in json.loads(job.read_text())["workloads"]]
    return [op for w in workloads if "points" not in w["meta"] and (op := recognise(w))]
