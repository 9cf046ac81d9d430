"""Foresees the strides that Inductor will give to tensors, which its graph does not show.

The graph has eager's strides. Inductor makes convolutions channels-last and pads odd matrices, and
a region that took no notice would cost a copy at each border.
"""

from collections.abc import Collection
from typing import Any

import torch
from torch._inductor import config
from torch._inductor.graph import (
    GraphLowering,
    mark_nodes_dislike_padding,
)
from torch._inductor.ir import Layout
from torch.fx.experimental.symbolic_shapes import has_free_symbols

from redtune.backend.nodes import Node, aten, is_tensor, packet_of, value_of
from redtune.backend.survey import (
    MATRIX_PRODUCTS,
    Survey,
    has_long_rows,
    is_library_call,
    pads_in_place,
)


class Layouts:
    """Eager's layouts, which hold where no Inductor is involved."""

    def __init__(self) -> None:
        self._changed: dict[Node, Any] = {}

    def of(self, node: Node) -> Any:
        """A fake tensor that is laid out as the node's value will be."""
        return self._changed.get(node, value_of(node))

    def is_alias(self, view: Node, source: Node) -> bool:
        """False for a reshape that these strides allow only as a copy."""
        return self.of(view).untyped_storage() is self.of(source).untyped_storage()


def makes_channels_last(module: torch.fx.GraphModule, is_inference: bool) -> bool:
    return bool(GraphLowering.decide_layout_opt(module, is_inference=is_inference))


class InductorLayouts(Layouts):
    def __init__(self, survey: Survey, stored: Collection[Node], channels_last: bool) -> None:
        """`stored` has the regions' outputs, each of which is laid out as its readers want it."""
        super().__init__()
        self._survey = survey
        self._channels_last = channels_last
        output = survey.nodes[-1]
        results = output.args[0]
        self._visible = {results[i] for i in output.meta.get("user_visible_output_idxs", ())}
        mark_nodes_dislike_padding(output.graph, dict.fromkeys(self._visible))
        for node in survey.nodes:
            if node.op != "call_function":
                continue
            if self._is_channels_last_convolution(node):
                self._make_channels_last(node)
            elif packet_of(node) in MATRIX_PRODUCTS:
                self._pad(node)
            elif self._follows_its_arguments(node):
                self._propagate(node)
            if node in stored:
                self._suit_readers(node)
        for node in survey.nodes:
            node.meta.pop("dislike_padding", None)

    def _is_channels_last_convolution(self, node: Node) -> bool:
        is_convolution = self._channels_last and packet_of(node) is aten.convolution
        return is_convolution and value_of(node).dim() == 4

    def _follows_its_arguments(self, node: Node) -> bool:
        results = [node] if is_tensor(node) else list(filter(is_tensor, node.users))
        is_ours = isinstance(value_of(node), torch.Tensor | tuple | list) and any(
            result in self._survey.kinds for result in results
        )
        return is_ours or (bool(results) and not is_library_call(node))

    def _make_channels_last(self, node: Node) -> None:
        shape = value_of(node).shape
        self._restride(node, torch._prims_common.make_channels_last_strides_for(shape))

    def _restride(self, node: Node, strides: Any) -> None:
        value = value_of(node)
        with value.fake_mode:
            self._changed[node] = value.new_empty_strided(value.shape, strides)

    def _pad(self, node: Node) -> None:
        value = value_of(node)
        pads = config.comprehensive_padding and (value.is_cuda or not config.disable_padding_cpu)
        if pads and not node.meta.get("dislike_padding") and not has_free_symbols(value):
            padded = Layout._pad_strides(value.stride(), value.shape, value.dtype)
            if tuple(padded) != value.stride():
                self._restride(node, padded)

    def _propagate(self, node: Node) -> None:
        """Runs the operator again, on its arguments' changed layouts."""
        if self._changed.keys().isdisjoint(node.all_input_nodes):
            return
        arguments, keywords = torch.fx.node.map_arg((node.args, node.kwargs), self.of)
        target = node.target
        if packet_of(node) in (aten.view, aten._unsafe_view, aten.as_strided):
            target, arguments, keywords = aten.reshape, (arguments[0], value_of(node).shape), {}
        mode = torch._guards.detect_fake_mode(arguments)
        with mode, mode.shape_env.suppress_guards():
            self._changed[node] = target(*arguments, **keywords)

    def _suit_readers(self, node: Node) -> None:
        survey = self._survey
        views = survey.views_of(node)
        readers = [reader for reader in survey.readers_of(node) if reader not in survey.kinds]
        libraries = [r for r in readers if r.op != "output" and is_library_call(r)]
        is_returned_as_view = any(u.op == "output" for view in views[1:] for u in view.users)
        if node in self._visible or any(packet_of(r) is aten.as_strided for r in libraries):
            self._changed.pop(node, None)
        elif any(map(self._is_channels_last_convolution, survey.users(node))):
            self._make_channels_last(node)
        elif is_returned_as_view or not all(map(self._is_channels_last_convolution, libraries)):
            self._changed.pop(node, None)
            # A matrix product is slow on rows that are not aligned, and others gain little.
            is_multiplied = (packet_of(r) in MATRIX_PRODUCTS or pads_in_place(r) for r in libraries)
            if libraries and all(is_multiplied) and has_long_rows(node):
                self._pad(node)
