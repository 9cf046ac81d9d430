"""What a call would return, from tensors without data, whose extents may be symbolic.

It mirrors native/fitter.cpp and native/members.cpp, which see only numbers.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from redtune.frameworks import TORCH_NAMES
from redtune.signature import Argument, Clue, Signature


def _evaluate(formula: str, dims: dict[int, Any]) -> Any:
    """The formulas are redtune's own, and hold no name from a job."""
    names = {"__builtins__": {}, "min": torch.sym_min, "max": torch.sym_max, "d": dims}
    return eval(formula, names)


def _dims_in(formulas: Iterable[str]) -> set[int]:
    return {int(number) for formula in formulas for number in re.findall(r"d\[(\d+)\]", formula)}


def _dtype(argument: Argument) -> Any:
    return getattr(torch, TORCH_NAMES[argument.type], None)


class Shapes:
    """The rules of one workload."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.steps: list[Clue] = []
        """The clues to follow, each after those of the dims that it needs."""
        self.untold: list[int] = []
        """The dims that the caller must give."""
        known: set[int] = set()
        while len(known) < len(signature.dims):
            usable = (c for c in signature.clues if c.dim not in known and set(c.needs) <= known)
            if clue := next(usable, None):
                self.steps.append(clue)
            else:
                self.untold.append(min(set(range(len(signature.dims))) - known))
            known.add(clue.dim if clue else self.untold[-1])
        fresh = [output for output in signature.outputs if output.in_place_of is None]
        seen = _dims_in(formula for output in fresh for formula in output.shape + output.strides)
        self.pinned = [clue.dim for clue in self.steps if clue.is_stride and clue.dim in seen]
        """Dims that come from strides and show in outputs, so a call must not choose its own."""

    def _leading(self, number: int, tensor: Any) -> Sequence[Any]:
        """The axes of that input which stand for its first one, if there are several."""
        extra = tensor.dim() - len(self.signature.inputs[number].shape)
        folds = extra > 0 and self.signature.folding_dims[number] is not None
        return tuple(tensor.shape[: extra + 1]) if folds else ()

    def _shape(self, number: int, tensor: Any) -> list[Any]:
        leading = self._leading(number, tensor)
        rest = list(tensor.shape[len(leading) :])
        return [math.prod(leading), *rest] if leading else rest

    def _strides(self, number: int, tensor: Any) -> list[Any]:
        leading = self._leading(number, tensor)
        strides = list(tensor.stride())
        if not leading:
            return strides
        steps = (strides[axis] for axis in reversed(range(len(leading))) if leading[axis] != 1)
        return [next(steps, strides[0]), *strides[len(leading) :]]

    def _tensors(self, inputs: Sequence[Any]) -> list[tuple[int, Argument, Any]]:
        pairs = enumerate(zip(self.signature.inputs, inputs, strict=True))
        return [(i, argument, tensor) for i, (argument, tensor) in pairs if not argument.by_value]

    def dims(self, inputs: Sequence[Any], given: Sequence[Any]) -> dict[int, Any]:
        dims = dict(zip(self.untold, given, strict=True))
        for clue in self.steps:
            read = self._strides if clue.is_stride else self._shape
            number = read(clue.input, inputs[clue.input])[clue.axis]
            dims[clue.dim] = (number - _evaluate(clue.rest, dims)) // _evaluate(clue.factor, dims)
        return dims

    def suits(self, inputs: Sequence[Any], given: Sequence[Any]) -> bool:
        tensors = self._tensors(inputs)
        if any(
            tensor.dtype != _dtype(argument) or len(self._shape(i, tensor)) != len(argument.shape)
            for i, argument, tensor in tensors
        ):
            return False
        dims = self.dims(inputs, given)
        return all(
            self._shape(i, tensor) == [_evaluate(extent, dims) for extent in argument.shape]
            for i, argument, tensor in tensors
        )

    def needs_no_copy(self, inputs: Sequence[Any], given: Sequence[Any]) -> bool:
        dims = self.dims(inputs, given)

        def lies_as_declared(argument: Argument, tensor: Any) -> bool:
            wanted = self._unfolded_strides(argument, tensor.shape, dims)
            axes = zip(tensor.shape, tensor.stride(), wanted, strict=True)
            return all(extent == 1 or own == stride for extent, own, stride in axes)

        return all(lies_as_declared(argument, t) for _, argument, t in self._tensors(inputs))

    @staticmethod
    def _unfolded_strides(argument: Argument, shape: Sequence[Any], dims: dict[int, Any]) -> Any:
        strides = [_evaluate(stride, dims) for stride in argument.strides]
        for axis in range(len(shape) - len(strides), 0, -1):
            strides.insert(0, strides[0] * shape[axis])
        return strides

    def empty(self, number: int, inputs: Sequence[Any], given: Sequence[Any]) -> Any:
        """A tensor like output number `number`."""
        output, dims = self.signature.outputs[number], self.dims(inputs, given)
        tensors, folding = self._tensors(inputs), self.signature.folding_dims
        shape = [_evaluate(extent, dims) for extent in output.shape]
        dim = folding[len(inputs) + number]
        folded = (self._leading(i, tensor) for i, _, tensor in tensors if folding[i] == dim)
        if leading := next((axes for axes in folded if len(axes) > 0), None):
            shape[:1] = leading
        strides = self._unfolded_strides(output, shape, dims)
        return tensors[0][2].new_empty_strided(shape, strides, dtype=_dtype(output))


def member_for(members: Sequence[Shapes], inputs: Sequence[Any], given: Sequence[Any]) -> Shapes:
    """Where none fits, or several that differ, the call itself is refused, and says why."""
    suited = members if len(members) == 1 else [m for m in members if m.suits(inputs, given)]
    if len(suited) > 1:
        suited = [member for member in suited if member.needs_no_copy(inputs, given)] or suited
    return (suited or members)[0]
