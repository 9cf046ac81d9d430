"""Gathers, scatters of a few elements a row, and operators that join tensors."""

from functools import partial
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from redtune.backend.nodes import Node, Unsupported, aten, is_tensor, value_of
from redtune.backend.operators.call import Call, elementwise, listed, type_name, widened
from redtune.backend.operators.views import along, from_front

MOST_SCATTERED = 8
"""Elements a row, each of which costs the whole row a comparison. Routers pick up to 8 experts."""


def _indices_by_axis(call: Call) -> dict[int, Node]:
    given = call["indices"] or call["index"]
    if not isinstance(given, list | tuple):
        return {call.axis() if "dim" in call.arguments else 0: given}
    found = {axis: index for axis, index in enumerate(given) if index is not None}
    if any(value_of(index).dtype not in (torch.int32, torch.int64) for index in found.values()):
        raise Unsupported("it has a mask as an index")
    if max(found) - min(found) >= len(found):
        raise Unsupported("it has a slice between its indices")
    return found


def indices_of(call: Call) -> list[tuple[Node, Any]]:
    """The operator's tensors of indices, each with the extent that it must stay below."""
    if not call["indices"] and not is_tensor(call["index"]):
        return []
    extents = (*value_of(call[0]).shape, 1)
    return [(index, extents[axis]) for axis, index in _indices_by_axis(call).items()]


def wraps(call: Call) -> bool:
    """Whether a negative index counts from the end, as it does only in `x[ids]`."""
    return isinstance(call["indices"], list | tuple)


def _checked(call: Call, text: str, *bounds: tuple[str, str]) -> str:
    """An index out of range stops PyTorch. A kernel cannot stop, and gives NaN in its place.

    `bounds` has each index with its extent.
    """
    if not call.result.dtype.is_floating_point:
        raise Unsupported("an index out of range could not show in its integers")
    tests = [f"({i} >= {f'-{n}' if wraps(call) else 0}) & ({i} < {n})" for i, n in bounds]
    return f"where({' & '.join(tests)}, {text}, nan)"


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
        return _checked(call, flat, (index, call.formula(value_of(x).numel())))
    text = f"take_along_axis({_trimmed(call, x, call['index'], axis)}, {index}, {axis})"
    return _checked(call, text, (index, call.shape(x)[axis]))


@elementwise(aten.embedding, aten.index)
def _take(call: Call) -> str:
    indices = {axis: call.read(x, torch.int64) for axis, x in _indices_by_axis(call).items()}
    table, extents, first = call.read(call[0]), call.shape(call[0]), min(indices)
    later = ", None" * (len(extents) - max(indices) - 1)
    bounds = [(f"{index}[...{later}]", extents[axis]) for axis, index in indices.items()]
    if len(indices) == 1:
        text = f"take({table}, {indices[first]}, {first})"
    else:
        text = along(table, first, ", ".join(indices.values()))
    return _checked(call, text, *bounds)


def _columns(text: str, axis: int, count: int) -> list[str]:
    return [text] if count == 1 else [along(text, axis, f"{i}:{i + 1}") for i in range(count)]


def _scatter(adds: bool, call: Call) -> str:
    """Each element of the result compares its position with all the indices of its row."""
    x, axis, index, source = call[0], call.axis(), call["index"], call["src"]
    if call["reduce"] is not None:
        raise Unsupported(f"it combines with {call['reduce']}")
    shape, own = call.shape(), call.shape(index)
    count = own[axis] if own else "1"
    if own != [count if i == axis else extent for i, extent in enumerate(shape)]:
        raise Unsupported("it does not write to every row")
    if not count.isdigit() or not 1 <= int(count) <= MOST_SCATTERED:
        raise Unsupported(f"it writes {count} elements of each row, and not 1 to {MOST_SCATTERED}")
    new = call.read(call["value"]) if source is None else _trimmed(call, source, index, but=-1)
    text, places = call.read(x), _columns(call.read(index, torch.int64), axis, int(count))
    if not own:
        return _checked(call, f"{text} + {new}" if adds else new, (places[0], "1"))
    values = [new] * len(places) if source is None else _columns(new, axis, len(places))
    for place, value in zip(places, values, strict=True):
        is_hit = f"{_positions(call, axis)} == {place}"
        text = (
            f"{text} + where({is_hit}, {value}, 0)" if adds else f"where({is_hit}, {value}, {text})"
        )
    return _checked(call, text, *((place, shape[axis]) for place in places))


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
    axis, old = call.axis(), call.read(call[0])
    extent, count = call.result.shape[axis], value_of(call["src"]).shape[axis]
    start = from_front(call["start"] or 0, extent)
    if (step := call.formula(call["step"])) != "1":
        past = f"({_positions(call, axis)} - {call.formula(start)})"
        is_inside = f"({past} >= 0) & ({past} < {call.formula(count)} * {step})"
        new = f"take({call.read(call['src'])}, reshape({past}, (-1,)) // {step}, {axis})"
        return f"where({is_inside} & ({past} % {step} == 0), {new}, {old})"
    stop = start + count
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
