"""Operators that only rearrange their source's elements."""

import math
from functools import partial
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from redtune.backend.nodes import Unsupported, aten, example_of, prims, value_of
from redtune.backend.operators.call import Call, Kind, elementwise, listed, spells

view = partial(spells, Kind.VIEW)


def along(text: str, axis: int, index: str) -> str:
    return f"{text}[{':, ' * axis}{index}]"


def from_front(index: Any, extent: Any) -> Any:
    """A position as PyTorch clamps it. The graph's guards keep a symbolic one in the same case."""
    index = value_of(index)
    if example_of(index) < 0:
        index = index + extent if example_of(index + extent) >= 0 else 0
    return index


def _run(call: Call, start: Any, step: Any = 1) -> str:
    """The result's many elements of the first argument along `dim`, from `start` on."""
    axis, step = call.axis(), value_of(step)
    if example_of(step) == 1 and call.shape() == call.shape(call[0]):
        return call.read(call[0])
    if call.shape()[axis] == "1" and not call.shape(call[0])[axis].isdigit():
        # A slice would have the extent min(D0, 1), and a formula over dims does not broadcast.
        return along(call.read(call[0]), axis, f"{call.formula(start)}, None")
    stop = start + call.result.shape[axis] * step
    bounds = [start, stop] if call.formula(step) == "1" else [start, stop, step]
    return along(call.read(call[0]), axis, ":".join(map(call.formula, bounds)))


@view(aten.alias, aten.detach)
def _same(call: Call) -> str:
    return call.read(call[0])


@view(aten.view, aten.reshape, aten._unsafe_view, aten.squeeze, aten.unsqueeze)
def _reshape(call: Call) -> str:
    if call["dtype"] is not None:
        raise Unsupported("it reads bits as another type")
    return call.reshaped(call.read(call[0]))


@view(aten.as_strided)
def _as_strided(call: Call) -> str:
    source, result = value_of(call[0]), call.result
    places = [(each.numel(), each.storage_offset()) for each in (source, result)]
    is_dense = all(map(torch._prims_common.is_contiguous_or_false, (source, result)))
    if not is_dense or not statically_known_true(sym_eq(*places)):
        raise Unsupported("it is no mere reshape")
    return call.reshaped(call.read(call[0]))


@view(aten.permute)
def _permute(call: Call) -> str:
    axes = [axis % call.result.dim() for axis in call[1]]
    return f"transpose({call.read(call[0])}, {listed(axes)})" if axes else call.read(call[0])


@view(aten.expand)
def _expand(call: Call) -> str:
    return call.broadcast(call.read(call[0]))


@view(aten.slice)
def _slice(call: Call) -> str:
    extent = value_of(call[0]).shape[call.axis()]
    return _run(call, from_front(call["start"] or 0, extent), call["step"])


@view(aten.split, aten.split_with_sizes)
def _split(call: Call) -> str:
    sizes = call[1] if isinstance(call[1], list | tuple) else [call[1]] * call.member
    return _run(call, sum(map(value_of, sizes[: call.member])))


@view(aten.select, aten.unbind)
def _select(call: Call) -> str:
    index = call.arguments.get("index", call.member)
    position = from_front(index, value_of(call[0]).shape[call.axis()])
    return along(call.read(call[0]), call.axis(), call.formula(position))


@elementwise(prims.rev)
def _reverse(call: Call) -> str:
    text = call.read(call[0])
    for axis in call[1] if call.result.dim() else ():
        text = along(text, axis % call.result.dim(), "::-1")
    return text


@elementwise(aten.repeat)
def _repeat(call: Call) -> str:
    counts = [*map(call.formula, call["repeats"])]
    shape = ["1"] * (len(counts) - len(call.shape(call[0]))) + call.shape(call[0])
    spaced = [extent for own in shape for extent in ("1", own)]
    tiled = [extent for pair in zip(counts, shape, strict=True) for extent in pair]
    text = f"reshape({call.read(call[0])}, {listed(spaced)})"
    return call.reshaped(f"broadcast_to({text}, {listed(tiled)})")


@elementwise(aten.as_strided_scatter)
def _as_strided_scatter(call: Call) -> str:
    """The gradient of an `as_strided` that only reshapes."""
    base, size = value_of(call[0]), [*map(value_of, call["size"])]
    dense = torch._prims_common.make_contiguous_strides_for(size)
    steps = zip(size, dense, map(value_of, call["stride"]), strict=True)
    facts = [statically_known_true(n == 1) or statically_known_true(a == b) for n, a, b in steps]
    places = (math.prod(size), value_of(call["storage_offset"]) or 0, base.storage_offset())
    facts += [statically_known_true(sym_eq(places, (base.numel(), 0, 0)))]
    if not all(facts) or not torch._prims_common.is_contiguous_or_false(base):
        raise Unsupported("it is no mere reshape")
    return call.reshaped(call.read(call["src"]))
