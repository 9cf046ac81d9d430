"""The reducing operators that Inductor's decompositions leave."""

from functools import partial
from typing import Any

from redtune.backend.nodes import Unsupported, aten, prims, value_of
from redtune.backend.operators.call import Call, Kind, elementwise, listed, spells, type_name

reduction = partial(spells, Kind.REDUCTION)
MOST_RANKS = 2048
POOLS = (aten.avg_pool2d, aten._adaptive_avg_pool2d)
"""These reduce only where their windows tile the image. Otherwise they are stencils."""


def _reduced(call: Call, function: str, operand: str, options: str = "") -> str:
    rank = value_of(call[0]).dim()
    given = call["dims"] if "dims" in call.arguments else call["dim"]
    named = [given] if isinstance(given, int) else given or range(rank)
    axes = sorted(axis % rank for axis in named) if rank else []
    if axes and len(axes) < rank:
        options += f", axis={axes[0] if len(axes) == 1 else listed(axes)}"
    return f"{function}({operand}{options}{', keepdims=True' if call['keepdim'] else ''})"


def _in_result_type(call: Call) -> str:
    x, dtype = call[0], call.result.dtype
    return call.read(x) if dtype == value_of(x).dtype else call.exact(x, dtype)


def _wrapped(call: Call, total: str) -> str:
    """Totals of integers are `i64` in a program, whatever PyTorch was asked for."""
    dtype = call.result.dtype
    return total if dtype.is_floating_point else f"{type_name(dtype)}({total})"


def _accumulate(function: str, call: Call) -> str:
    return _wrapped(call, _reduced(call, function, _in_result_type(call)))


def _extreme(function: str, call: Call) -> str:
    if "other" in call.arguments:
        return f"{function}imum({call.read(call[0])}, {call.read(call[1])})"
    return _reduced(call, f"arg{function}" if call.member else function, call.exact(call[0]))


def _truth(function: str, call: Call) -> str:
    if call["dim"] in ([], ()):
        return f"{type_name(call.result.dtype)}(bool({call.exact(call[0])}))"
    return f"{type_name(call.result.dtype)}({_reduced(call, function, call.exact(call[0]))})"


for _spell, _functions in {
    _accumulate: {aten.sum: "sum", prims.sum: "sum", aten.mean: "mean", aten.prod: "prod"},
    _truth: {aten.any: "any", aten.all: "all"},
    _extreme: {
        aten.amax: "max", aten.max: "max", aten.argmax: "argmax",
        aten.amin: "min", aten.min: "min", aten.argmin: "argmin",
    },
}.items():  # fmt: skip
    for _operator, _function in _functions.items():
        reduction(_operator)(partial(_spell, _function))


@reduction(aten.var, aten.var_mean, prims.var)
def _variance(call: Call) -> str:
    if call.member == 1:
        return _reduced(call, "mean", call.read(call[0]))
    correction = call.arguments.get("unbiased", call["correction"])
    ddof = 1 if correction is None else value_of(correction) + 0
    if not isinstance(ddof, int | float):
        raise Unsupported("its correction is symbolic")
    return _reduced(call, "var", call.read(call[0]), f", ddof={ddof}")


def _along_axis(call: Call) -> int:
    if value_of(call[0]).dim() == 0:
        raise Unsupported("its operand has no axis")
    return call.axis()


def _scan(function: str, call: Call) -> str:
    return _wrapped(call, f"{function}({_in_result_type(call)}, {_along_axis(call)})")


reduction(aten.cumsum)(partial(_scan, "cumsum"))
reduction(aten.cumprod)(partial(_scan, "cumprod"))


@reduction(aten.topk)
def _top(call: Call) -> str:
    count = value_of(call["k"])
    if not isinstance(count, int) or not 1 <= count <= MOST_RANKS:
        raise Unsupported(f"its k is not a constant from 1 to {MOST_RANKS}")
    arguments = f"{call.exact(call[0])}, {count}, {_along_axis(call)}, {bool(call['largest'])}"
    return f"topk({arguments})[{call.member}]"


def _pair(sizes: Any) -> list[Any]:
    return [sizes] * 2 if isinstance(sizes, int) else [*sizes] * (2 // len(sizes))


def _tiles(call: Call, image: Any, pooled: Any) -> list[Any]:
    """The image's shape with each of its last two axes split into windows."""
    *batch, height, width = image.shape
    rows, columns = pooled.shape[-2:]
    if not all(isinstance(size, int) and size > 0 for size in (height, width, rows, columns)):
        raise Unsupported("its image is empty, or has a symbolic size")
    window = [height // rows, width // columns]
    tiles = [height % rows, width % columns] == [0, 0]
    if "kernel_size" in call.arguments:
        steps = call["stride"] or call["kernel_size"]
        tiles &= _pair(call["kernel_size"]) == _pair(steps) == window
        tiles &= _pair(call["padding"]) == [0, 0] and call["divisor_override"] is None
    if not tiles or not image.dtype.is_floating_point:
        raise Unsupported("its windows do not tile the image")
    return [*map(call.formula, batch), rows, window[0], columns, window[1]]


@reduction(*POOLS)
def _pool(call: Call) -> str:
    shape = _tiles(call, value_of(call[0]), call.result)
    return f"mean(reshape({call.read(call[0])}, {listed(shape)}), axis=(-3, -1))"


@elementwise(aten.avg_pool2d_backward, aten._adaptive_avg_pool2d_backward)
def _pool_gradient(call: Call) -> str:
    shape = _tiles(call, call.result, value_of(call[0]))
    share = f"({call.read(call[0])} / {shape[-3] * shape[-1]})[..., None, :, None]"
    return call.reshaped(f"broadcast_to({share}, {listed(shape)})")
