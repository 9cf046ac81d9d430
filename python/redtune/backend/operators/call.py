"""One operator's arguments as text in a program.

A value has its node's shape, and its type widened as the language does on reading. Like Inductor,
a program does not round the `f16` and `bf16` results of arithmetic that it does not store.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

import torch

from redtune.backend.dims import Dims
from redtune.backend.nodes import Node, Unsupported, is_tensor, operator_of, value_of
from redtune.frameworks import TORCH_NAMES

_TYPES = {getattr(torch, own): name for name, own in TORCH_NAMES.items()}


def type_name(dtype: Any) -> str:
    if dtype not in _TYPES or dtype.is_complex:
        raise Unsupported(f"its values are of type {dtype}")
    return _TYPES[dtype]


def is_narrow(dtype: Any) -> bool:
    """Whether it is a float that programs store, but compute with as `f32`."""
    return bool(dtype.is_floating_point and dtype.itemsize < 4)


def widened(dtype: Any) -> Any:
    return torch.float32 if is_narrow(dtype) else dtype


def listed(items: Sequence[object]) -> str:
    return f"({', '.join(map(str, items))}{',' if len(items) == 1 else ''})"


class Kind(Enum):
    VIEW = auto()
    """Shares its source's memory, and so is never worth storing."""
    ELEMENTWISE = auto()
    """Makes each element from a few others, and so can be computed wherever it is needed."""
    REDUCTION = auto()


@dataclass
class Scope:
    """What a program has defined so far."""

    dims: Dims = field(default_factory=Dims)
    names: dict[Node, str] = field(default_factory=dict)
    unrounded: set[Node] = field(default_factory=set)
    """Nodes of a narrow type whose values have more digits than that type holds."""


class Call:
    def __init__(self, node: Node, scope: Scope) -> None:
        self.scope = scope
        self.result = value_of(node)
        call = operator_of(node)
        self.member: int = 0 if call is node else node.args[1]
        """Which of the operator's results is wanted."""
        self.arguments = {
            parameter.name: call.args[i]
            if i < len(call.args)
            else call.kwargs.get(parameter.name, parameter.default_value)
            for i, parameter in enumerate(call.target._schema.arguments)
        }
        """By their names in the operator's schema, in its order."""

    def __getitem__(self, key: int | str) -> Any:
        """An argument by its position or name. It is None if this overload has none so named."""
        return self.arguments.get(key if isinstance(key, str) else list(self.arguments)[key])

    def read(self, x: Any, dtype: Any = None) -> str:
        """A tensor or number in the type that `dtype`, by default the result's, is computed in."""
        working = widened(dtype or self.result.dtype)
        if not is_tensor(x):
            return self._number(value_of(x), working)
        own = widened(value_of(x).dtype)
        if own.is_floating_point and not working.is_floating_point and working != torch.bool:
            # Casts from floats saturate, and PyTorch's to a short integer wrap.
            return f"{type_name(working)}(i64({self.exact(x)}))"
        name = self.scope.names[x]
        return name if own == working else f"{type_name(working)}({name})"

    def exact(self, x: Any, dtype: Any = None) -> str:
        """With the very bits that it has in PyTorch, which comparisons and the like need."""
        own = value_of(x).dtype if is_tensor(x) else None
        dtype = dtype or own
        if dtype == widened(dtype):
            if x not in self.scope.unrounded or not is_tensor(x):
                return self.read(x, dtype)
            return f"{type_name(dtype)}({type_name(own)}({self.scope.names[x]}))"
        if own == dtype and x not in self.scope.unrounded:
            return self.scope.names[x]
        return f"{type_name(dtype)}({self.read(x, dtype)})"

    def shape(self, x: Any = None) -> list[str]:
        """That of a tensor, by default the result."""
        return self.scope.dims.formulas((self.result if x is None else value_of(x)).shape)

    def formula(self, size: Any) -> str:
        return self.scope.dims.formula(size)

    def axis(self, name: str = "dim") -> int:
        """An argument that names an axis of the first one, counted from the front."""
        return int(self[name] % max(1, value_of(self[0]).dim()))

    def reshaped(self, text: str) -> str:
        return f"reshape({text}, {listed(self.shape())})"

    def broadcast(self, text: str) -> str:
        return f"broadcast_to({text}, {listed(self.shape())})" if self.result.dim() else text

    def _number(self, number: Any, working: Any) -> str:
        if isinstance(number, complex):
            raise Unsupported("it has a complex argument")
        if not isinstance(number, int | float):
            return f"{type_name(working)}({self.formula(number)})"
        if working == torch.bool:
            return f"bool({int(bool(number))})"
        text = repr(float(number) if working.is_floating_point else int(number))
        return f"({text})" if text.startswith("-") else text


Spell = Callable[[Call], str]
SPELLINGS: dict[Any, tuple[Kind, Spell]] = {}
"""By operator, whatever its overload. A spelling raises Unsupported for a call that it lacks."""


def spells(kind: Kind, *operators: Any) -> Callable[[Spell], Spell]:
    def register(spell: Spell) -> Spell:
        SPELLINGS.update(dict.fromkeys(operators, (kind, spell)))
        return spell

    return register


elementwise = partial(spells, Kind.ELEMENTWISE)
