"""One tuned workload, to call with tensors."""

import json
from collections.abc import Callable
from typing import Any

from redtune._core import BoundOp, Caller
from redtune.frameworks import FRAMEWORKS
from redtune.signature import Argument, Signature


class Op(Caller):
    """Checks its tensors, infers the dims, allocates, and launches on the current stream.

    A call takes the inputs, by position or name, and returns the output or a tuple of several.
    Its options are `out`, `workspace`, `stream`, and any dim that the inputs do not tell.
    """

    def __init__(self, name: str, bound: BoundOp) -> None:
        self.name = name
        self._signature = Signature(bound)
        self.dims = self._signature.dims
        """The tuned range of each dim. Other values run too."""
        self.inputs: list[Argument] = self._signature.inputs
        self.outputs: list[Argument] = self._signature.outputs
        self._bound = bound
        super().__init__(bound, FRAMEWORKS)

    def config(self, **dims: int) -> dict[str, Any]:
        """The table entry that a launch at these dims would use."""
        return dict(json.loads(self._bound.config(self._ordered(dims))))

    def workspace_bytes(self, **dims: int) -> int:
        """With no dims, enough for the whole tuned range."""
        return self._bound.workspace_bytes(self._ordered(dims) if dims else None)

    def as_torch_op(self, name: str | None = None) -> Callable[..., Any]:
        """Registers it as `torch.ops.redtune.NAME`, and returns a function that calls that.

        The function works under `torch.compile`. It takes the inputs, then any dims that they do
        not tell.
        """
        from redtune.torch_op import register  # noqa: PLC0415 - PyTorch is optional.

        return register(self, self._signature, name or self.name)

    def _ordered(self, dims: dict[str, int]) -> list[int]:
        if dims.keys() != self.dims.keys():
            raise TypeError(f"{self.name} has the dims {list(self.dims)}, not {list(dims)}")
        return [dims[name] for name in self.dims]

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(a.name for a in side) for side in (self.inputs, self.outputs))
        return f"<redtune.Op {self.name}({inputs}) -> {outputs}>"
