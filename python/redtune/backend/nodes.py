"""Small questions about the nodes of an ATen graph, whose values are fake tensors."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import torch
from torch.fx.experimental.symbolic_shapes import has_hint, size_hint

Node: TypeAlias = Any
"""A `torch.fx.Node`."""

aten = torch.ops.aten
prims = torch.ops.prims


class Unsupported(Exception):
    """Says why redtune cannot take an operator or a region."""


def value_of(x: Any) -> Any:
    """The fake tensor or symbolic number of a node. Any other argument is its own value."""
    return x.meta.get("val") if isinstance(x, torch.fx.Node) else x


def is_tensor(x: Any) -> bool:
    return isinstance(x, torch.fx.Node) and isinstance(value_of(x), torch.Tensor)


def is_symbolic(x: Any) -> bool:
    """Whether it is a symbolic number, or a node that gives one."""
    return isinstance(value_of(x), torch.SymInt | torch.SymFloat | torch.SymBool)


def operator_of(node: Node) -> Node:
    """The node itself, or for one of an operator's several results that operator."""
    while node.target is operator.getitem:
        node = node.args[0]
    return node


def packet_of(node: Node) -> Any:
    """The node's operator without its overload, such as `aten.sum`."""
    target = operator_of(node).target
    return getattr(target, "overloadpacket", target)


def sources_of(node: Node) -> list[Node]:
    """The tensors that the node's operator reads."""
    return list(filter(is_tensor, operator_of(node).all_input_nodes))


def example_of(size: Any) -> int:
    """A size as it is in the call that is being compiled, or 1 if it depends on data."""
    return int(size_hint(size)) if has_hint(size) else 1


def elements_of(node: Node) -> int:
    return math.prod(map(example_of, value_of(node).shape))


def bytes_of(node: Node) -> int:
    return elements_of(node) * int(value_of(node).element_size())


def reach(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The starts and all that repeated steps lead to, in the order of their graph."""
    found = set(starts)
    waiting = list(found)
    while waiting:
        fresh = set(step(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return sorted(found)
