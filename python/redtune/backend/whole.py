"""Runs a whole graph as one workload, for `redtune.jit`."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor.decomposition import select_decomp_table

from redtune._core import GraphOp, InputError
from redtune.backend import records
from redtune.backend.dims import evaluate
from redtune.backend.launch import allocate, launch
from redtune.backend.layouts import Layouts
from redtune.backend.nodes import Unsupported, is_tensor, operator_of, reach, value_of
from redtune.backend.options import Options
from redtune.backend.partition import Region
from redtune.backend.rewrite import add_dims, finish
from redtune.backend.store import op_for
from redtune.backend.survey import Survey
from redtune.backend.verdicts import judge
from redtune.backend.workload import Tensor, Workload, print_region


def _refuse(what: object, why: object) -> InputError:
    return InputError(f"redtune.jit cannot take {what}: {why}")


def _refuse_others(survey: Survey) -> None:
    """Arithmetic on sizes is all that the graph may do outside the workload."""
    for node in survey.nodes:
        reads_data = node not in survey.kinds and any(map(is_tensor, survey.sources(node)))
        if node in survey.refusals or (reads_data and node.op == "call_function"):
            raise _refuse(node.target, survey.refusals.get(node, "redtune lacks this operator"))


def _whole_region(survey: Survey) -> Region:
    """PyTorch is left the views that the graph returns, and a GPU function's Python numbers."""
    returned = {survey.base_of(node) for node in survey.sources(survey.nodes[-1])}
    outputs = sorted(returned & survey.kinds.keys())
    if any(value_of(node).is_cuda for node in outputs):
        outputs = [node for node in outputs if value_of(node).is_cuda or value_of(node).dim()]
    needed = reach(outputs, lambda node: survey.sources(node) if node in survey.kinds else [])
    nodes = [node for node in needed if node in survey.kinds]
    reductions = survey.reducing_operators(nodes)
    return Region(nodes, [node for node in needed if node not in survey.kinds], outputs, reductions)


def _laid_out(x: Any, tensor: Tensor, dims: Sequence[int]) -> Any:
    """No guard holds the strides of a gradient, or of a tensor that was saved for it."""
    strides = evaluate(tensor.strides, dims)
    if all(a == b or n <= 1 for a, b, n in zip(x.stride(), strides, x.shape, strict=True)):
        return x
    distinct = tuple(slice(None) if stride else slice(1) for stride in strides)
    copy = allocate(tensor, dims, x.device)
    copy[distinct] = x[distinct]
    return copy


def _replace(module: torch.fx.GraphModule, workload: Workload, op: GraphOp) -> None:
    described, outputs = list(workload.inputs.values()), list(workload.outputs.values())
    device, graph = workload.device, module.graph

    def run(inputs: list[Any], dims: list[int]) -> list[Any]:
        inputs = [_laid_out(x, tensor, dims) for x, tensor in zip(inputs, described, strict=True)]
        with torch.cuda._DeviceGuard(-1 if device.index is None else device.index):
            return launch(op, outputs, inputs, dims, device)

    with graph.inserting_before(graph.output_node()):
        call = graph.call_function(run, (list(workload.inputs), add_dims(graph, workload)))
        results = [graph.call_function(operator.getitem, (call, i)) for i in range(len(outputs))]
    finish(module, dict(zip(workload.outputs, results, strict=True)))


def _compile(options: Options, module: torch.fx.GraphModule) -> Any:
    module.graph.eliminate_dead_code()
    survey = Survey(module.graph)
    _refuse_others(survey)
    region = _whole_region(survey)
    if region.outputs:
        operators = ", ".join(dict.fromkeys(str(operator_of(n).target) for n in region.nodes))
        try:
            workload = print_region(region, survey, Layouts())
            records.record([workload], options.record)
            verdicts = judge([workload], options, competes=False)
            records.report(verdicts, [], options)
            if verdicts[workload].why:
                raise Unsupported(verdicts[workload].why)
            _replace(module, workload, op_for(workload, options))
        except Unsupported as why:
            raise _refuse(f"this use of {operators}", why) from None
    return make_boxed_func(module.forward)


def whole_backend(options: Options) -> Any:
    return aot_autograd(
        fw_compiler=lambda module, _inputs: _compile(options, module),
        decompositions=select_decomp_table(),
        partition_fn=min_cut_rematerialization_partition,
    )
