"""Gathers, scatters of one element a row, and operators that join tensors."""

from functools import partial
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from redtune.backend.nodes import Node, Unsupported, aten, is_tensor, value_of
from redtune.backend.operators.call import Call, Kind, listed, spells, type_name, widened
from redtune.backend.operators.views import along, from_front

elementwise = partial(spells, Kind.ELEMENTWISE)


def _index_and_axis(call: Call) -> tuple[Node, int]:
    given = call["indices"] or call["index"]
    if not isinstance(given, list | tuple):
        return given, call.axis() if "dim" in call.arguments else 0
    found = [(index, axis) for axis, index in enumerate(given) if index is not None]
    if len(found) != 1 or value_of(found[0][0]).dtype not in (torch.int32, torch.int64):
        raise Unsupported("it has several indices, or a mask")
    return found[0]


def indices_of(call: Call) -> tuple[Node, Any] | None:
    """The operator's tensor of indices if it has one, and the extent that they must stay below."""
    if not call["indices"] and not is_tensor(call["index"]):
        return None
    index, axis = _index_and_axis(call)
    return index, (*value_of(call[0]).shape, 1)[axis]


def _checked(call: Call, text: str, index: str, extent: str, wraps: bool = False) -> str:
    """An index out of range stops PyTorch. A kernel cannot stop, and gives NaN in its place."""
    if not call.result.dtype.is_floating_point:
        raise Unsupported("an index out of range could not show in its integers")
    return f"where(({index} >= {f'-{extent}' if wraps else 0}) & ({index} < {extent}), {text}, nan)"


def _trimmed(call: Call, x: Node, like: Node, but: int) -> str:
    """PyTorch lets a tensor be longer than its indices on any axis."""
    text = call.read(x)
    for axis, (own, wanted) in enumerate(zip(call.shape(x), call.shape(like), strict=True)):
        text = text if axis == but or own == wanted else along(text, axis, f":{wanted}")
    return text


def _positions(call: Call, axis: int) -> str:
    """Each element's position along an axis of the result."""
    later = call.result.dim() - axis - 1
    return f"arange({call.shape()[axis]})[:{', None' * later}]"


@elementwise(aten.gather)
def _gather(call: Call) -> str:
    x, axis, index = call[0], call.axis(), call.read(call["index"], torch.int64)
    if 0 in (value_of(x).dim(), call.result.dim()):
        flat = f"take(reshape({call.read(x)}, (-1,)), {index}, 0)"
        return _checked(call, flat, index, call.formula(value_of(x).numel()))
    text = f"take_along_axis({_trimmed(call, x, call['index'], axis)}, {index}, {axis})"
    return _checked(call, text, index, call.shape(x)[axis])


@elementwise(aten.embedding, aten.index)
def _take(call: Call) -> str:
    indices, axis = _index_and_axis(call)
    x, index = call[0], call.read(indices, torch.int64)
    spread = f"{index}[...{', None' * (value_of(x).dim() - axis - 1)}]"
    text = f"take({call.read(x)}, {index}, {axis})"
    return _checked(call, text, spread, call.shape(x)[axis], wraps="weight" not in call.arguments)


def _scatter(adds: bool, call: Call) -> str:
    x, axis, index = call[0], call.axis(), call["index"]
    if call["reduce"] is not None:
        raise Unsupported(f"it combines with {call['reduce']}")
    row = [*call.shape()[:axis], "1", *call.shape()[axis + 1 :]] if call.result.dim() else []
    if call.shape(index) != row:
        raise Unsupported("it does not write exactly one element of each row")
    source = call["src"]
    new = call.read(call["value"]) if source is None else _trimmed(call, source, index, but=-1)
    old, place = call.read(x), call.read(index, torch.int64)
    if not row:
        return _checked(call, f"{old} + {new}" if adds else new, place, "1")
    text = f"where({_positions(call, axis)} == {place}, {f'{old} + ' * adds}{new}, {old})"
    return _checked(call, text, place, call.shape()[axis])


elementwise(aten.scatter)(partial(_scatter, False))
elementwise(aten.scatter_add)(partial(_scatter, True))


@elementwise(aten.select_scatter)
def _select_scatter(call: Call) -> str:
    axis = call.axis()
    place = call.formula(from_front(call["index"], call.result.shape[axis]))
    new = along(call.read(call["src"]), axis, "None")
    return f"where({_positions(call, axis)} == {place}, {new}, {call.read(call[0])})"


@elementwise(aten.slice_scatter)
def _slice_scatter(call: Call) -> str:
    if call["step"] != 1:
        raise Unsupported("it has a step")
    axis, old = call.axis(), call.read(call[0])
    extent = call.result.shape[axis]
    start = from_front(call["start"] or 0, extent)
    stop = start + value_of(call["src"]).shape[axis]
    before = [along(old, axis, f":{call.formula(start)}")] * (call.formula(start) != "0")
    after = [along(old, axis, f"{call.formula(stop)}:")] * (call.formula(extent - stop) != "0")
    return f"concatenate({listed([*before, call.read(call['src']), *after])}, {axis})"


@elementwise(aten.cat)
def _concatenate(call: Call) -> str:
    parts = [call.read(x) for x in call[0] if "0" not in call.shape(x)]
    if not parts:
        return call.broadcast(f"{type_name(widened(call.result.dtype))}(0)")
    return f"concatenate({listed(parts)}, {call['dim'] % call.result.dim()})"


def _positive_part(size: Any) -> Any:
    if statically_known_true(size <= 0):
        return 0
    return size if statically_known_true(size >= 0) else torch.sym_max(size, 0)


@elementwise(aten.constant_pad_nd)
def _pad(call: Call) -> str:
    """A negative width cuts, and no guard keeps a symbolic one from changing its sign."""
    widths: list[Any] = [*map(value_of, call["pad"])]
    widths += [0] * (2 * call.result.dim() - len(widths))
    sides = [widths[i : i + 2] for i in range(0, len(widths), 2)][::-1]
    pairs = [listed([call.formula(_positive_part(width)) for width in side]) for side in sides]
    text = call.read(call[0])
    if not all(statically_known_true(width <= 0) for width in widths):
        filler = call.exact(call["value"], call.result.dtype)
        text = f"pad({text}, {listed(pairs)}, constant_values={filler})"
    for axis, (side, extent) in enumerate(zip(sides, call.result.shape, strict=True)):
        if not all(statically_known_true(width >= 0) for width in side):
            start = _positive_part(-side[0])
            text = along(text, axis, f"{call.formula(start)}:{call.formula(start + extent)}")
    return text
