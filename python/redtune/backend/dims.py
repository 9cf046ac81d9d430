"""Turns PyTorch's symbolic sizes into a workload's dims, and formulas over them back into sizes."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import has_hint

from redtune.backend.nodes import Unsupported, is_symbolic, value_of

GROWTH = 8
"""A dim is tuned up to this many times its first value, rounded up to a power of two."""
LEAST_BOUND = 256
"""It is tuned at least this far. A smaller maximum that PyTorch knows of overrides both."""

_FUNCTIONS = {
    "FloorDiv": "({} // {})",
    "CleanDiv": "({} // {})",
    "Mod": "({} % {})",
    "PythonMod": "({} % {})",
    "Max": "maximum({}, {})",
    "Min": "minimum({}, {})",
    "IntTrueDiv": "({} / {})",
    "FloatTrueDiv": "({} / {})",
    "ToFloat": "({} * 1.0)",
}


class Dims:
    """Names symbols D0, D1, ... as they are met, so that equal regions get equal names."""

    def __init__(self) -> None:
        self.symbols: list[Any] = []
        self._shapes: Any = None

    def formula(self, size: Any) -> str:
        """A number, which may be symbolic or a node, in the syntax of job files."""
        size = value_of(size)
        if not is_symbolic(size):
            return repr(size)
        if not has_hint(size):
            raise Unsupported(f"the number {size} depends on data")
        self._shapes = size.node.shape_env
        return self._spell(size.node.expr)

    def formulas(self, sizes: Sequence[Any]) -> list[str]:
        return [self.formula(size) for size in sizes]

    def examples(self) -> list[int]:
        return [int(self._shapes.size_hint(symbol)) for symbol in self.symbols]

    def declared(self) -> dict[str, Any]:
        """As a job file's `dims`. The present values are hot, since they are likely to recur."""
        dims = {}
        for number, example in enumerate(self.examples()):
            known = self._shapes.var_to_range[self.symbols[number]].upper
            high = min(known, max(LEAST_BOUND, GROWTH << (example - 1).bit_length()))
            dims[f"D{number}"] = {"range": [min(1, example), int(high)], "hot": [example]}
        return dims

    def _spell(self, e: Any) -> str:
        kind = type(e).__name__
        if e.is_Integer or e.is_Float:
            return repr(int(e) if e.is_Integer else float(e))
        if e.is_Symbol and e.is_integer:
            if self._shapes.var_to_range[e].lower < 0:
                raise Unsupported(f"the integer {e} may be negative, which a dim cannot be")
            self.symbols += [] if e in self.symbols else [e]
            return f"D{self.symbols.index(e)}"
        if kind == "Max" and e.args[0] == 1 and self._shapes.bound_sympy(e.args[1]).lower >= 1:
            return self._spell(type(e)(*e.args[1:]))  # PyTorch's strides allow for empty tensors.
        if isinstance(e, sympy.Pow) and e.exp.is_Integer and e.exp > 0:
            return f"({' * '.join([self._spell(e.base)] * int(e.exp))})"
        if isinstance(e, sympy.Add | sympy.Mul):
            return f"({(' + ' if e.is_Add else ' * ').join(sorted(map(self._spell, e.args)))})"
        if _FUNCTIONS.get(kind, "").count("{}") == len(e.args) > 0:
            return _FUNCTIONS[kind].format(*map(self._spell, e.args))
        raise Unsupported(f"the symbolic number {e} is no formula of sizes")


def evaluate(formulas: Sequence[str], dims: Sequence[Any]) -> list[Any]:
    """What `Dims.formulas` wrote, at these values of the dims, which may be symbolic."""
    names = {f"D{number}": dim for number, dim in enumerate(dims)}
    names |= {"__builtins__": {}, "maximum": torch.sym_max, "minimum": torch.sym_min}
    return [eval(formula, names) for formula in formulas]
