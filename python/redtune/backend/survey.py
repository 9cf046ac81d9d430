"""Sorts a graph's nodes into those that redtune can compute and those that stay with Inductor."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch._inductor import config, lowering
from torch.fx.experimental.symbolic_shapes import has_free_symbols

from redtune.backend.nodes import (
    Node,
    Unsupported,
    aten,
    bytes_of,
    is_tensor,
    operator_of,
    packet_of,
    prims,
    reach,
    sources_of,
    value_of,
)
from redtune.backend.operators import SPELLINGS, Call, Kind, Scope, reductions, type_name

MATRIX_PRODUCTS = (aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten._int_mm, aten._scaled_mm)
SIZE_QUERIES = (aten.sym_size, aten.sym_numel, aten.sym_stride, aten.sym_storage_offset)


def has_long_rows(node: Node) -> bool:
    """Whether Inductor would leave slack between them, so that each begins aligned."""
    value = value_of(node)
    if has_free_symbols(value) or value.dim() < 2 or not value.is_contiguous():
        return False
    return bool(value.shape[-1] > config.padding_stride_threshold)


def pads_in_place(node: Node) -> bool:
    """Whether it widens a matrix for one product, which Inductor does within that slack."""
    if packet_of(node) is not aten.constant_pad_nd or not config.inplace_padding:
        return False
    matrix, widths = node.args[:2]
    is_multiplied = [packet_of(user) for user in node.users] in ([aten.mm], [aten.addmm])
    return is_multiplied and has_long_rows(matrix) and [widths[0], *widths[2:]] == [0, 0, 0]


def is_library_call(node: Node) -> bool:
    """Whether its arguments and results are in memory whatever Inductor fuses."""
    target = operator_of(node).target
    return (
        not isinstance(target, torch._ops.OpOverload)
        or packet_of(node) in (*MATRIX_PRODUCTS, aten.convolution, aten.copy_)
        or pads_in_place(node)
        or target.is_view
        or target in lowering.fallbacks
        or target not in lowering.lowerings
    )


def reads_memory(node: Node) -> bool:
    """Whether Inductor stores its arguments, rather than computing them as it goes."""
    return (
        is_library_call(node)
        or node.target in lowering.needs_realized_inputs
        or packet_of(node) is prims._low_memory_max_pool_with_offsets
    )


def is_reducing(node: Node) -> bool:
    """Whether the operator reduces, even in a call that redtune cannot take."""
    kind, _ = SPELLINGS.get(packet_of(node), (None, None))
    is_stencil = packet_of(node) in reductions.POOLS
    return kind is Kind.REDUCTION and node is operator_of(node) and not is_stencil


def _kind_of(node: Node) -> Kind:
    if packet_of(node) not in SPELLINGS:
        raise Unsupported("redtune lacks this operator")
    sources = sources_of(node)
    for value in map(value_of, [node, *sources]):
        type_name(value.dtype)
        if value.layout != torch.strided or value.is_neg():
            raise Unsupported("a tensor is sparse, or negated lazily")
        if value.device != value_of(node).device and value.dim() > 0:
            raise Unsupported("its tensors are on several devices")
    kind, spell = SPELLINGS[packet_of(node)]
    call = Call(node, Scope(names=dict.fromkeys(sources, "x")))
    spell(call)
    call.shape()
    return kind


class Survey:
    def __init__(self, graph: torch.fx.Graph) -> None:
        self.nodes: list[Node] = list(graph.nodes)
        self.kinds: dict[Node, Kind] = {}
        """Of the nodes that redtune can compute."""
        self.refusals: dict[Node, str] = {}
        """Why it cannot compute each other operator that gives tensors."""
        self._users: dict[Node, list[Node]] = defaultdict(list)
        mutated = False
        for node in self.nodes:
            if node.op == "call_function" and is_tensor(node):
                self._classify(node, mutated)
            schema = getattr(node.target, "_schema", None)
            mutated |= getattr(schema, "is_mutable", False)
        for node in self.nodes:
            for source in self.sources(node):
                self._users[source].append(node)

    def sources(self, node: Node) -> list[Node]:
        """The nodes whose data it reads. Of an operator with several results, only they read."""
        if node in self.kinds:
            return sources_of(node)
        is_split_up = not is_tensor(node) and node.users and set(node.users) <= self.kinds.keys()
        if packet_of(node) in SIZE_QUERIES or (is_split_up and packet_of(node) in SPELLINGS):
            return []
        return list(node.all_input_nodes)

    def users(self, node: Node) -> list[Node]:
        return self._users[node]

    def is_view(self, node: Node) -> bool:
        return self.kinds.get(node) is Kind.VIEW

    def is_reduction(self, node: Node) -> bool:
        return self.kinds.get(node) is Kind.REDUCTION

    def reducing_operators(self, nodes: Iterable[Node]) -> set[Node]:
        """Those among the nodes. One with several results, such as `var_mean`, counts once."""
        return {operator_of(node) for node in nodes if self.is_reduction(node)}

    def base_of(self, node: Node) -> Node:
        while self.is_view(node):
            node = self.sources(node)[0]
        return node

    def views_of(self, node: Node) -> list[Node]:
        """The node itself, and its views at any remove."""
        return reach([node], lambda each: filter(self.is_view, self.users(each)))

    def readers_of(self, node: Node) -> list[Node]:
        """Its users, looking through views."""
        users = {user for view in self.views_of(node) for user in self.users(view)}
        return sorted(user for user in users if not self.is_view(user))

    def cede_constants(self) -> None:
        """A literal tensor is real until it is lifted, and Inductor traces only with fake ones."""
        for node in self.nodes:
            if packet_of(node) is aten.lift_fresh_copy:
                self.kinds.pop(node, None)

    def cede_paddings(self) -> None:
        """A region would write the whole matrix a second time."""
        for node in filter(pads_in_place, self.nodes):
            self.kinds.pop(node, None)

    def cede_narrowings(self) -> None:
        """Leaves to Inductor what shrinks a value that it computes, such as dropout's mask.

        The border then stores a byte for each element, and not the random number behind it.
        """
        for node in [node for node, kind in self.kinds.items() if kind is Kind.ELEMENTWISE]:
            for source in map(self.base_of, self.sources(node)):
                is_inlined = source not in self.kinds and not is_library_call(source)
                is_sole = is_inlined and self.readers_of(source) == [node]
                if is_sole and bytes_of(node) < bytes_of(source):
                    self.kinds.pop(node, None)

    def _classify(self, node: Node, mutated: bool) -> None:
        try:
            if mutated:
                raise Unsupported("it follows a write to one of the graph's tensors")
            self.kinds[node] = _kind_of(node)
        except Unsupported as why:
            self.refusals[operator_of(node)] = str(why)
