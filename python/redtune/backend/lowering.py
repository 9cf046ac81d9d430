"""The operator that stands for a region in a graph, and the line that Inductor writes for it.

Inductor allocates the outputs, and its code calls the native op with no dispatcher in between.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V

from redtune.backend.dims import evaluate
from redtune.backend.launch import allocate, dtype_of
from redtune.backend.nodes import value_of
from redtune.backend.store import load_op
from redtune.backend.workload import Tensor


@dataclass
class Site:
    """One use of a region. Its text is an argument, and so part of Inductor's cache key."""

    database: str
    workload: dict[str, Any]
    """As a job file holds it."""
    inputs: list[Tensor]
    outputs: list[Tensor]
    results: list[tuple[int, Tensor]]
    """Each is one of the outputs, with the strides that the rest of the graph assumes for it."""
    dear_inputs: list[int]
    """Those that it would not pay to copy into their layouts."""

    def text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def parse(cls, text: str) -> "Site":
        fields = json.loads(text)
        tensors = {
            side: [Tensor(**each) for each in fields[side]] for side in ("inputs", "outputs")
        }
        results = [(number, Tensor(**each)) for number, each in fields["results"]]
        return cls(**fields | tensors | {"results": results})


class Misfit(Exception):
    """Inductor has laid out a large input of the workload so named otherwise than was foreseen."""


_LIBRARY = torch.library.Library("redtune_backend", "DEF")
_LIBRARY.define("region(Tensor[] inputs, SymInt[] dims, Device device, str site) -> Tensor[]")
REGION = torch.ops.redtune_backend.region.default


def fake_results(_inputs: Sequence[Any], dims: Sequence[Any], device: Any, site: str) -> list[Any]:
    return [allocate(tensor, dims, device) for _, tensor in Site.parse(site).results]


torch.library.register_fake(REGION, fake_results, lib=_LIBRARY)


class _Launch(ir.ExternKernel):  # type: ignore[misc]
    def __init__(self, site: Site, dims: list[Any], inputs: list[Any], outputs: list[Any]) -> None:
        self._site = site
        self._device = outputs[0].get_device()
        tensors = self.unwrap_storage([self.realize_input(each) for each in inputs + outputs])
        super().__init__(None, ir.NoneLayout(device=self._device), tensors, tuple(dims))
        self.mutation_outputs = [
            ir.MutationOutput(ir.NoneLayout(device=self._device), output, self)
            for output in outputs
        ]
        V.graph.register_operation(self)

    def get_outputs(self) -> list[Any]:
        return list(self.mutation_outputs)

    def get_device(self) -> Any:
        return self._device

    def codegen(self, wrapper: Any) -> None:
        root = wrapper.get_root_graph() if hasattr(wrapper, "get_root_graph") else wrapper
        op = f"redtune_{self._site.workload['name']}_{self._device.type}{self._device.index or 0}"
        place = self._site.database, str(self._device), json.dumps(self._site.workload)
        root.add_import_once(f"from {load_op.__module__} import load_op")
        root.add_import_once(f"{op} = load_op{place!r}")
        dims = [wrapper.codegen_python_sizevar(dim) for dim in self.constant_args]
        tensors = [each.codegen_reference() for each in self.inputs]
        wrapper.writeline(f"{op}({', '.join(dims + tensors)})")


def _expressions(formulas: Sequence[str], dims: Sequence[Any]) -> list[Any]:
    return list(torch._inductor.utils.convert_shape_to_inductor(evaluate(formulas, dims)))


def _laid_out(x: Any, strides: list[Any]) -> tuple[Any, bool]:
    """The input in memory with these strides, and whether it had to be copied for that."""
    was_stored = x.maybe_get_name()
    stored = ir.ExternKernel.require_exact_strides(x, strides) if strides else x
    stored = ir.ExternKernel.realize_input(stored)
    return stored, was_stored not in (None, stored.get_name())


@lowering.register_lowering(REGION, type_promotion_kind=None)  # type: ignore[misc]
def _lower(given: list[Any], sizes: list[Any], device: Any, text: str) -> list[Any]:
    site = Site.parse(text)
    dims = [value_of(dim) for dim in V.graph.current_node.args[1]]
    inputs = []
    for number, (x, tensor) in enumerate(zip(given, site.inputs, strict=True)):
        stored, is_copy = _laid_out(x, _expressions(tensor.strides, dims))
        if is_copy and number in site.dear_inputs:
            raise Misfit(site.workload["name"])
        inputs.append(stored)
    outputs = []
    for tensor in site.outputs:
        if tensor.replaces is None:
            shape, strides = _expressions(tensor.shape, dims), _expressions(tensor.strides, dims)
            empty = lowering.empty_strided(shape, strides, dtype=dtype_of(tensor), device=device)
            # A subgraph, such as flex attention's score_mod, does not see that the launch writes
            # this buffer, and would inline the constant that stands for its empty content.
            empty.data.data._force_realize = True
            outputs.append(empty)
        elif inputs[tensor.replaces].get_name() == given[tensor.replaces].get_name():
            outputs.append(given[tensor.replaces])  # Inductor then drops the copy onto itself.
        else:
            outputs.append(ir.TensorBox(inputs[tensor.replaces]))
    _Launch(site, list(sizes), inputs, outputs)
    return [outputs[number] for number, _ in site.results]
