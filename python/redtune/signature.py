"""What an op takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

from redtune._core import BoundOp


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    """As in job files, such as `bf16`."""
    shape: tuple[str, ...]
    """Each extent as a formula over `d`, the list of the dims."""
    strides: tuple[str, ...]
    """The same for each stride, in elements."""
    by_value: bool
    in_place_of: int | None
    """The number of the input whose memory this output takes."""


class Clue(NamedTuple):
    """An input's extent or stride that equals `rest + factor * dim`, and so tells that dim."""

    dim: int
    input: int
    axis: int
    is_stride: bool
    rest: str
    factor: str
    needs: list[int]
    """The other dims that those two formulas mention."""


class Signature:
    def __init__(self, bound: BoundOp) -> None:
        self.dims = {dim: range(low, high + 1) for dim, low, high in bound.dims()}
        self.clues = [Clue(*clue) for clue in bound.clues()]
        self.inputs: list[Argument] = []
        self.outputs: list[Argument] = []
        for name, kind, shape, strides, is_output, by_value, source in bound.arguments():
            replaced = source if source >= 0 else None
            argument = Argument(name, kind, tuple(shape), tuple(strides), by_value, replaced)
            (self.outputs if is_output else self.inputs).append(argument)
        count = len(self.inputs) + len(self.outputs)
        self.folding_dims = [bound.folding_dim(number) for number in range(count)]
        """For each input and then output, the dim that may stand for several leading axes."""
