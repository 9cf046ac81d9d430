"""Copies a graph with regions replaced by calls."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch._inductor.pattern_matcher import stable_topological_sort

from redtune.backend.lowering import REGION, Site, fake_results
from redtune.backend.nodes import Node, Unsupported, aten, bytes_of, is_tensor, value_of
from redtune.backend.options import Options
from redtune.backend.workload import Tensor, Workload

DEAR_SHARE = 0.1
"""An input with more than this share of a region's bytes is not worth copying."""


def copy_module(module: torch.fx.GraphModule) -> tuple[torch.fx.GraphModule, dict[Node, Node]]:
    """The copy, and each node's counterpart in it."""
    graph = torch.fx.Graph()
    copies: dict[Node, Node] = {}
    for node in module.graph.nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    copy = torch.fx.GraphModule(module, graph)
    copy.meta.update(module.meta)
    return copy, copies


def add_call(graph: torch.fx.Graph, target: Callable[..., Any], *arguments: Any) -> Node:
    """A new node with its fake value."""
    node = graph.call_function(target, arguments)
    values = torch.fx.node.map_arg(arguments, value_of)
    with value_of(next(filter(is_tensor, graph.nodes))).fake_mode:
        node.meta["val"] = (fake_results if target is REGION else target)(*values)
    return node


def split_biases(graph: torch.fx.Graph) -> None:
    """Inductor adds a convolution's bias in the kernel that reads its result. So must a region."""
    for old in graph.find_nodes(op="call_function", target=aten.convolution.default):
        x, weight, bias, *rest = old.args
        if bias is not None:
            with graph.inserting_before(old):
                bare = add_call(graph, old.target, x, weight, None, *rest)
                shape = [-1] + [1] * (value_of(old).dim() - 2)
                spread = add_call(graph, aten.view.default, bias, shape)
                old.replace_all_uses_with(add_call(graph, aten.add.Tensor, bare, spread))
            graph.erase_node(old)


def size_sources(graph: torch.fx.Graph, workload: Workload) -> list[tuple[Node, int | None]]:
    """For each dim, an input of the graph that is that number, or has it as an axis's extent."""
    sources: dict[Any, tuple[Node, int | None]] = {}
    for node in graph.find_nodes(op="placeholder"):
        value = value_of(node)
        for axis, size in enumerate(value.shape) if is_tensor(node) else [(None, value)]:
            if isinstance(size, torch.SymInt):
                sources.setdefault(size.node.expr, (node, axis))
    if missing := [symbol for symbol in workload.dims.symbols if symbol not in sources]:
        raise Unsupported(f"the size {missing[0]} is none of the graph's inputs")
    return [sources[symbol] for symbol in workload.dims.symbols]


def add_dims(graph: torch.fx.Graph, workload: Workload) -> list[Node]:
    return [
        node if axis is None else add_call(graph, aten.sym_size.int, node, axis)
        for node, axis in size_sources(graph, workload)
    ]


def finish(module: torch.fx.GraphModule, replacements: Mapping[Node, Node]) -> None:
    """Each call moves behind its last input, and what only the regions needed goes."""
    for old, new in replacements.items():
        old.replace_all_uses_with(new)
    stable_topological_sort(module.graph)
    module.graph.eliminate_dead_code()
    module.recompile()


def _site_of(workload: Workload, options: Options) -> Site:
    """The graph goes on with eager's strides, on which Inductor bases its choices."""
    assumed = [Tensor.like(value_of(node), workload.dims) for node in workload.outputs]
    actual = [replace(tensor, replaces=None) for tensor in workload.outputs.values()]
    strict = options.mode != "predict"
    least = DEAR_SHARE * workload.argument_bytes()
    dear = [i for i, node in enumerate(workload.inputs) if strict and bytes_of(node) > least]
    tensors = list(workload.inputs.values()), list(workload.outputs.values())
    results = [*enumerate(assumed), *enumerate(actual)]
    return Site(str(options.db), workload.entry, *tensors, results, dear)


def _save_as_laid_out(output: Node, saved: Mapping[Node, Node]) -> None:
    """Inductor would copy what is saved for the backward pass into a layout of its choice.

    It leaves alone what it takes to be visible to the user.
    """
    results = list(output.args[0])
    visible = list(output.meta.get("user_visible_output_idxs", ()))
    for place, node in enumerate(results):
        if place not in visible and node in saved:
            results[place] = saved[node]
            visible.append(place)
    output.args = (tuple(results),)
    output.meta["user_visible_output_idxs"] = sorted(visible)


def replace_regions(
    module: torch.fx.GraphModule, workloads: Iterable[Workload], options: Options
) -> torch.fx.GraphModule:
    """Except in `predict` mode, lowering raises Misfit rather than copy a large input."""
    copy, copies = copy_module(module)
    graph = copy.graph
    replacements: dict[Node, Node] = {}
    saved: dict[Node, Node] = {}
    for workload in workloads:
        outputs = [copies[node] for node in workload.outputs]
        with graph.inserting_before(outputs[0]):
            inputs, dims = [copies[node] for node in workload.inputs], add_dims(graph, workload)
            site = _site_of(workload, options).text()
            call = add_call(graph, REGION, inputs, dims, workload.device, site)
            results = [add_call(graph, operator.getitem, call, i) for i in range(2 * len(outputs))]
        replacements |= dict(zip(outputs, results, strict=False))
        saved |= dict(zip(outputs, results[len(outputs) :], strict=True))
    _save_as_laid_out(graph.output_node(), saved)
    finish(copy, replacements)
    return copy
