"""Inductor's code for one region alone, at its present sizes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch._guards import TracingContext, tracing
from torch._inductor import config, inductor_prims
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.compile_fx import compile_fx_inner, fake_tensor_prop
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._python_dispatch import _disable_current_modes

from redtune.backend.dims import evaluate
from redtune.backend.launch import allocate
from redtune.backend.nodes import Node, aten, example_of, is_tensor, operator_of, value_of
from redtune.backend.operators import Call, Scope, indexing
from redtune.backend.workload import Workload

SETTINGS = {
    "triton.cudagraphs": False,
    "fx_graph_cache": False,  # It would store the code before its kernels are compiled.
    "fx_graph_remote_cache": False,
}


@contextmanager
def outside_the_trace() -> Iterator[None]:
    with _disable_current_modes(), torch.no_grad(), torch._C._DisableAutocast():
        yield


def empty_inputs(workload: Workload) -> list[Any]:
    dims = workload.dims.examples()
    return [allocate(each, dims, value_of(node).device) for node, each in workload.inputs.items()]


def _clamped(graph: torch.fx.Graph, index: Node, like: Any, low: int, high: int) -> Node:
    options = {"dtype": like.dtype, "device": like.device}
    for clamp, bound in (aten.minimum.default, high), (aten.maximum.default, low):
        constant = graph.call_function(aten.full.default, ([], bound), options)
        index = graph.call_function(clamp, (index, constant))
    return index


def _copy_operator(node: Node, graph: torch.fx.Graph, copies: dict[Node, Node]) -> None:
    """With sizes as numbers, and indices held in range: a bad one would stop the whole process."""
    call = operator_of(node)
    if call not in copies:
        given = {
            x: copies[x] if is_tensor(x) else value_of(x).node.hint for x in call.all_input_nodes
        }
        use = Call(node, Scope())
        for index, extent in indexing.indices_of(use):
            high = example_of(extent) - 1
            low = -high - 1 if indexing.wraps(use) else 0
            given[index] = _clamped(graph, given[index], value_of(index), low, high)
        arguments = torch.fx.node.map_arg((call.args, call.kwargs), given.__getitem__)
        copies[call] = graph.call_function(call.target, *arguments)
    if call is not node:
        copies[node] = graph.call_function(node.target, (copies[call], node.args[1]))


def _module_of(workload: Workload) -> torch.fx.GraphModule:
    graph = torch.fx.Graph()
    copies = {node: graph.placeholder(f"x{i}") for i, node in enumerate(workload.inputs)}
    for node in workload.nodes:
        _copy_operator(node, graph, copies)
    dims, lay_out = workload.dims.examples(), inductor_prims.force_stride_order
    results = [
        graph.call_function(lay_out, (copies[node], evaluate(tensor.strides, dims)))
        for node, tensor in workload.outputs.items()
    ]
    graph.output(tuple(results))
    return torch.fx.GraphModule(torch.nn.Module(), graph)


class Rival:
    """Until its first call its kernels compile in Inductor's workers, beside other rivals'."""

    def __init__(self, workload: Workload) -> None:
        self._unfinished: list[dict[str, Any]] = []
        mode = FakeTensorMode(shape_env=ShapeEnv())
        with (
            outside_the_trace(),
            config.patch(SETTINGS),
            tracing(TracingContext(mode)),
            V.set_fake_mode(mode),
            mock.patch.object(AsyncCompile, "wait", self._unfinished.append),
        ):
            with mode:
                inputs = empty_inputs(workload)
            module = _module_of(workload)
            fake_tensor_prop(module, inputs)
            self._compiled = compile_fx_inner(module, inputs, is_inference=True)

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        while self._unfinished:
            AsyncCompile().wait(self._unfinished.pop())
        return list(self._compiled(list(inputs)))
