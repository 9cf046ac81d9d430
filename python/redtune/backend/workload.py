"""Prints a region as a workload of a job file, named by its content."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._inductor import config

from redtune import _core
from redtune.backend.dims import Dims, evaluate
from redtune.backend.layouts import Layouts
from redtune.backend.nodes import (
    Node,
    Unsupported,
    aten,
    bytes_of,
    packet_of,
    prims,
    reach,
    value_of,
)
from redtune.backend.operators import SPELLINGS, Call, Kind, Scope, indexing, is_narrow, type_name
from redtune.backend.partition import Region
from redtune.backend.survey import Survey, is_library_call
from redtune.program import ALIGNMENT


@dataclass
class Tensor:
    """An argument of a launch. Its sizes are formulas over the dims."""

    type: str
    shape: list[str]
    strides: list[str]
    offset: int = 0
    """Elements by which an input lies past an aligned address."""
    replaces: int | None = None
    """The input that this output overwrites."""

    @classmethod
    def like(cls, value: Any, dims: Dims) -> "Tensor":
        strides = dims.formulas(value.stride())
        return cls(type_name(value.dtype), dims.formulas(value.shape), strides)


@dataclass(eq=False)
class Workload:
    region: Region
    device: torch.device
    nodes: list[Node]
    """Those of the region, less views that the inputs' strides stand for."""
    inputs: dict[Node, Tensor] = field(default_factory=dict)
    outputs: dict[Node, Tensor] = field(default_factory=dict)
    dims: Dims = field(default_factory=Dims)
    entry: dict[str, Any] = field(default_factory=dict)
    """As a job file holds it."""

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    def argument_bytes(self) -> int:
        return sum(map(bytes_of, [*self.inputs, *self.outputs]))


def _device_of(region: Region) -> torch.device:
    devices = {value_of(node).device for node in region.outputs}
    device = devices.pop()
    strays = [n for n in region.nodes + region.inputs if value_of(n).device != device]
    if devices or any(value_of(n).dim() > 0 or not value_of(n).is_cpu for n in strays):
        raise Unsupported("its tensors are on several devices")
    if device.type not in ("cuda", "cpu") or (device.type == "cuda" and torch.version.hip):
        raise Unsupported(f"its tensors are on {device}, which is no NVIDIA GPU")
    return device


def _strides_option(tensor: Tensor, value: Any) -> dict[str, Any]:
    """Nothing for C order. An axis of one element has no stride, whatever PyTorch notes for it."""
    if torch._prims_common.is_contiguous_or_false(value):
        return {}
    pairs = zip(tensor.shape, tensor.strides, strict=True)
    return {"strides": ["1" if extent == "1" else stride for extent, stride in pairs]}


class _Printer:
    def __init__(self, region: Region, survey: Survey, layouts: Layouts) -> None:
        self._region, self._survey, self._layouts = region, survey, layouts
        self._members = set(region.nodes)
        self._scope = Scope()
        self._workload = Workload(region, _device_of(region), [], dims=self._scope.dims)

    def print(self, overwritable: Collection[Node]) -> Workload:
        workload, survey = self._workload, self._survey
        given = set(map(self._as_input, self._region.inputs))
        needed = reach(self._region.outputs, lambda n: [] if n in given else survey.sources(n))
        workload.nodes = [node for node in needed if node not in given]
        in_order = [s for node in workload.nodes for s in survey.sources(node) if s in given]
        inputs = {f"x{i}": self._input(n, f"x{i}") for i, n in enumerate(dict.fromkeys(in_order))}
        program = [line for node in workload.nodes for line in self._lines(node)]
        outputs = [self._output(node, overwritable) for node in self._region.outputs]
        entry = {"inputs": inputs, "program": program, "outputs": outputs}
        in_place = {
            self._scope.names[node]: f"x{tensor.replaces}"
            for node, tensor in workload.outputs.items()
            if tensor.replaces is not None
        }
        entry |= {"in_place": in_place} if in_place else {}
        workload.entry = {"name": self._name(entry), "dims": workload.dims.declared()} | entry
        return workload

    def _name(self, entry: dict[str, Any]) -> str:
        """The dims' ranges are left out, so that any batch size finds the same workload."""
        reducers = {packet_of(node).__name__.strip("_") for node in self._region.reductions}
        digest = hashlib.sha256(json.dumps(entry).encode()).hexdigest()[:16]
        return "_".join([*(sorted(reducers) or ["map"]), digest])

    def _as_input(self, node: Node) -> Node:
        """Follows the one chain of views through which the region reads a library's result."""
        if node in self._survey.kinds or not is_library_call(node):
            return node
        while len(users := self._members.intersection(self._survey.users(node))) == 1:
            (view,) = users
            is_plain = packet_of(view) not in (aten.expand, aten.as_strided)
            is_plain &= self._survey.is_view(view) and view not in self._region.outputs
            if not is_plain or not self._layouts.is_alias(view, node):
                break
            node = view
        return node

    def _input(self, node: Node, name: str) -> str | dict[str, Any]:
        value = self._layouts.of(node)
        tensor = self._workload.inputs[node] = Tensor.like(value, self._scope.dims)
        self._scope.names[node] = name
        if value.device != self._workload.device:
            return tensor.type
        options = _strides_option(tensor, value) | self._values_option(node)
        if isinstance(start := value.storage_offset(), int):
            tensor.offset = start % (ALIGNMENT // value.element_size())
        options |= {"offset": tensor.offset} if tensor.offset else {}
        text = f"{tensor.type}[{', '.join(tensor.shape)}]"
        return {"type": text} | options if options else text

    def _values_option(self, node: Node) -> dict[str, Any]:
        """Test data for indices, which must hit their table as real ones do."""
        if value_of(node).dtype not in (torch.int32, torch.int64):
            return {}
        derived = reach([node], lambda each: self._members.intersection(self._survey.users(each)))
        extents = [
            extent if isinstance(extent, int) else 2
            for each in derived[1:]
            for index, extent in indexing.indices_of(Call(each, self._scope))
            if index in derived
        ]
        return {"values": [0, max(1, min(extents)) - 1]} if extents else {}

    def _lines(self, node: Node) -> list[str]:
        scope, dtype = self._scope, value_of(node).dtype
        kind, spell = SPELLINGS[packet_of(node)]
        text = spell(Call(node, scope))
        narrow = is_narrow(dtype)
        if node in self._region.outputs:
            scope.names[node] = f"y{self._region.outputs.index(node)}"
            text = text if _is_cast(node) and narrow else f"{type_name(dtype)}({text})"
        elif text in scope.names.values():
            scope.names[node] = text
            if narrow and not scope.unrounded.isdisjoint(self._survey.sources(node)):
                scope.unrounded.add(node)
            return []
        else:
            scope.names[node] = f"v{len(scope.names) - len(self._workload.inputs)}"
            is_copy = kind is Kind.VIEW and self._survey.sources(node)[0] not in scope.unrounded
            if narrow and not is_copy and not _is_cast(node):
                if config.emulate_precision_casts:
                    text = f"{type_name(dtype)}({text})"
                else:
                    scope.unrounded.add(node)
        return [f"{scope.names[node]} = {text}"]

    def _output(self, node: Node, overwritable: Collection[Node]) -> str | dict[str, Any]:
        replaced = self._replaced_by(node, overwritable)
        value = self._layouts.of(replaced or node)
        tensor = self._workload.outputs[node] = Tensor.like(value, self._scope.dims)
        name = self._scope.names[node]
        if replaced:
            tensor.replaces = list(self._workload.inputs).index(replaced)
            return name
        options = _strides_option(tensor, value)
        return {"name": name} | options if options else name

    def _replaced_by(self, node: Node, overwritable: Collection[Node]) -> Node | None:
        """The input that the graph copies this output into, if nothing else needs its old value.

        Running statistics are then updated by the kernel that finds the batch's.
        """
        copy, *others = node.users
        if others or copy.target is not aten.copy_.default or copy.args[1] is not node:
            return None
        old, users = copy.args[0], self._survey.users
        inner = self._members.difference(self._region.outputs)
        readers = reach([old], lambda each: users(each) if each is old or each in inner else [])
        is_private = set(readers) <= self._members | {old, copy}
        if old not in overwritable or old not in self._workload.inputs or not is_private:
            return None
        before, after = self._workload.inputs[old], Tensor.like(value_of(node), self._scope.dims)
        return old if (before.type, before.shape) == (after.type, after.shape) else None


def _is_cast(node: Node) -> bool:
    is_conversion = packet_of(node) is prims.convert_element_type
    return is_conversion and value_of(node).dtype != value_of(node.args[0]).dtype


def _check(workload: Workload) -> None:
    """The front end must accept the program, and give its outputs the graph's types and shapes."""
    dims = workload.dims.examples()
    try:
        found = _core.outputs_of(json.dumps(workload.entry), dims)
    except _core.InputError as error:
        raise Unsupported(" ".join(str(error).split())) from None
    wanted = [(tensor.type, evaluate(tensor.shape, dims)) for tensor in workload.outputs.values()]
    if found != wanted:
        raise Unsupported(f"its program gives {found}, and PyTorch {wanted}")


def print_region(
    region: Region, survey: Survey, layouts: Layouts, overwritable: Collection[Node] = ()
) -> Workload:
    """An output that is copied into one of the `overwritable` inputs may take its place."""
    workload = _Printer(region, survey, layouts).print(overwritable)
    _check(workload)
    return workload
