"""Takes the regions out of each forward and backward graph, and hands Inductor the rest."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.compile_fx import compile_fx_inner, fake_tensor_prop
from torch._inductor.fx_passes.post_grad import view_to_reshape

from redtune.backend import records
from redtune.backend.layouts import InductorLayouts, makes_channels_last
from redtune.backend.lowering import Misfit
from redtune.backend.nodes import Unsupported, is_tensor, value_of
from redtune.backend.options import Options
from redtune.backend.partition import partition
from redtune.backend.rewrite import (
    copy_module,
    replace_regions,
    size_sources,
    split_biases,
)
from redtune.backend.survey import Survey, is_reducing
from redtune.backend.verdicts import Verdict, judge
from redtune.backend.workload import Workload, print_region


def _prepared(module: torch.fx.GraphModule, inputs: Sequence[Any]) -> torch.fx.GraphModule:
    """A copy to work on. A backward graph's inputs have the strides that the forward one gave."""
    copy, _ = copy_module(module)
    pairs = zip(copy.graph.find_nodes(op="placeholder"), inputs, strict=True)
    if any(is_tensor(n) and str(value_of(n).stride()) != str(x.stride()) for n, x in pairs):
        view_to_reshape(copy)
        with torch.no_grad():
            fake_tensor_prop(copy, inputs)
    split_biases(copy.graph)
    return copy


def _check_launch(module: torch.fx.GraphModule, workload: Workload) -> None:
    """Inductor's code must be able to hand the workload its arguments."""
    if config.cpp_wrapper or config.fx_wrapper or config.fallback_by_default:
        raise Unsupported("Inductor is set not to write its usual wrapper in Python")
    if module.graph.find_nodes(op="call_function", target=torch.ops.higher_order.invoke_subgraph):
        # Their results may be views of their arguments, whose memory Inductor reuses all the same.
        raise Unsupported("its graph calls nested compile regions")
    for node in workload.inputs:
        is_by_value = value_of(node).device != workload.device
        if is_by_value and (config.triton.cudagraphs or node.op != "placeholder"):
            raise Unsupported("it reads a scalar on the CPU, which Inductor may move to the GPU")
    size_sources(module.graph, workload)


def _inside_subgraphs(module: torch.fx.GraphModule) -> list[records.Refusal]:
    inner = [each for each in module.modules() if each is not module and hasattr(each, "graph")]
    why = "it is inside a subgraph, such as that of torch.cond"
    return [({node}, why) for each in inner for node in each.graph.nodes if is_reducing(node)]


def find_workloads(
    module: torch.fx.GraphModule, channels_last: bool
) -> tuple[list[Workload], list[records.Refusal]]:
    survey = Survey(module.graph)
    survey.cede_constants()
    survey.cede_paddings()
    survey.cede_narrowings()
    regions = [region for region in partition(survey) if region.reductions and region.outputs]
    stored = {node for region in regions for node in region.outputs}
    layouts = InductorLayouts(survey, stored, channels_last)
    # A region may compute another's output again, from inputs that must then still be intact.
    reads = Counter(node for region in regions for node in region.inputs)
    overwritable = {node for node, count in reads.items() if count == 1}
    workloads = []
    refusals = [({node}, why) for node, why in survey.refusals.items() if is_reducing(node)]
    refusals += _inside_subgraphs(module)
    for region in regions:
        try:
            workload = print_region(region, survey, layouts, overwritable)
            _check_launch(module, workload)
            workloads.append(workload)
        except Unsupported as why:
            refusals.append((region.reductions, str(why)))
    return workloads, refusals


def _misfit_behind(error: BaseException | None) -> str | None:
    while error is not None and not isinstance(error, Misfit):
        error = error.__context__
    return str(error) if error else None


def compile_graph(
    options: Options, module: torch.fx.GraphModule, inputs: Sequence[Any], **settings: Any
) -> Any:
    """Stands in for `compile_fx_inner`."""
    channels_last = makes_channels_last(module, settings.get("is_inference", False))
    prepared = _prepared(module, inputs)
    workloads, refusals = find_workloads(prepared, channels_last)
    records.record(workloads, options.record)
    verdicts = judge(workloads, options)
    compiled = None
    while compiled is None and (taken := [each for each in workloads if not verdicts[each].why]):
        rest = replace_regions(prepared, taken, options)
        # Inductor's choice of layout depends on the number of nodes, and must not change with it.
        layout = {"layout_optimization": channels_last, "force_layout_optimization": channels_last}
        try:
            with config.patch(layout):
                compiled = compile_fx_inner(rest, inputs, **settings)
        except torch._inductor.exc.InductorError as error:
            if not (name := _misfit_behind(error)):
                raise
            why = "Inductor lays out one of its inputs otherwise, which would cost a copy"
            verdicts |= {w: Verdict(why, verdicts[w].times) for w in taken if w.name == name}
    records.report(verdicts, refusals, options)
    return compiled or compile_fx_inner(module, inputs, **settings)
