"""Arithmetic, comparisons, casts and constants."""

import math
from functools import partial
from string import Formatter
from typing import Any

import torch
import torch._inductor.inductor_prims  # Defines prims.fma.

from redtune.backend.nodes import Node, Unsupported, aten, is_tensor, prims, value_of
from redtune.backend.operators.call import Call, elementwise, type_name

MOST_FACTORS = 8
"""Whole powers up to this one are products, which are quicker and exact for any sign."""
LARGEST_F8E4M3 = 464.0
"""What lies beyond does not round to 448. PyTorch makes it NaN, where a cast would saturate."""

CONTINUOUS = {
    aten.mul: "{} * {}",
    aten.true_divide: "{} / {}",
    aten.neg: "-{}",
    aten.reciprocal: "1 / {}",
    aten.clamp_min: "maximum({}, {})",
    aten.clamp_max: "minimum({}, {})",
    aten.log10: f"log({{}}) * {1 / math.log(10)}",
    aten.tan: "sin({0}) / cos({0})",
    aten.bitwise_and: "{} & {}",
    aten.bitwise_or: "{} | {}",
    aten.bitwise_xor: "{} ^ {}",
    aten.bitwise_not: "~{}",
    aten.maximum: "maximum({}, {})",
    aten.minimum: "minimum({}, {})",
    prims.fma: "{} * {} + {}",
} | {
    getattr(aten, name): f"{name}({{}})"
    for name in (
        "abs", "cos", "cosh", "erf", "exp", "exp2", "expm1", "log", "log1p", "log2", "relu",
        "rsqrt", "sigmoid", "sin", "sinh", "sqrt", "square", "tanh",
    )
}  # fmt: skip
STEPPED = {
    aten.floor: "floor({})",
    aten.ceil: "ceil({})",
    aten.trunc: "trunc({})",
    aten.round: "rint({})",
    aten.remainder: "{} % {}",
    aten.fmod: "where({0} < 0, -(-{0} % abs({1})), {0} % abs({1}))",
    aten.sign: "where({0} > 0, 1, where({0} < 0, -1, 0))",
}
TESTS = {
    aten.eq: "{} == {}",
    aten.ne: "{} != {}",
    aten.lt: "{} < {}",
    aten.le: "{} <= {}",
    aten.gt: "{} > {}",
    aten.ge: "{} >= {}",
    aten.isnan: "isnan({})",
    aten.isinf: "isinf({})",
    aten.logical_and: "bool({}) & bool({})",
    aten.logical_or: "bool({}) | bool({})",
    aten.logical_xor: "bool({}) != bool({})",
    aten.logical_not: "~bool({})",
}


def _operands(call: Call, form: str) -> list[Any]:
    fields = [field for _, field, _, _ in Formatter().parse(form) if field is not None]
    if len(call.arguments) != (fields.count("") or len(set(fields))):
        raise Unsupported(f"it has the arguments {', '.join(call.arguments)}")
    return list(call.arguments.values())


def _continuous(form: str, call: Call) -> str:
    return form.format(*map(call.read, _operands(call, form)))


def _stepped(form: str, call: Call) -> str:
    dtype = call.result.dtype
    text = form.format(*(call.exact(x, dtype) for x in _operands(call, form)))
    return f"{type_name(dtype)}({text})"


def _test(form: str, call: Call) -> str:
    operands = _operands(call, form)
    values = [value_of(x) if is_tensor(x) else _of_its_kind(value_of(x)) for x in operands]
    common = torch.result_type(values[0], values[-1])
    return form.format(*(call.exact(x, common) for x in operands))


def _of_its_kind(number: Any) -> Any:
    kinds = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}
    return kinds.get(type(number), number)


for _forms, _spell in (CONTINUOUS, _continuous), (STEPPED, _stepped), (TESTS, _test):
    for _operator, _form in _forms.items():
        elementwise(_operator)(partial(_spell, _form))


def _scaled_other(call: Call) -> str:
    alpha = call["alpha"]
    return call.read(call[1]) + ("" if alpha == 1 else f" * {call.read(alpha)}")


@elementwise(aten.add)
def _add(call: Call) -> str:
    return f"{call.read(call[0])} + {_scaled_other(call)}"


@elementwise(aten.sub)
def _subtract(call: Call) -> str:
    return f"{call.read(call[0])} - {_scaled_other(call)}"


def _is_one_plus_exp_of_minus(divisor: Any, x: Node) -> bool:
    steps = ((aten.add.Tensor, (1,)), (aten.exp.default, ()), (aten.neg.default, ()))
    for target, others in steps:
        if not is_tensor(divisor) or divisor.kwargs:
            return False
        if (divisor.target, divisor.args[1:]) != (target, others):
            return False
        divisor = divisor.args[0]
    return divisor is x


@elementwise(aten.div, prims.div)
def _divide(call: Call) -> str:
    rounding = call["rounding_mode"]
    if (rounding, call.result.dtype.is_floating_point) not in ((None, True), ("floor", False)):
        raise Unsupported(f"it rounds a quotient of {call.result.dtype} with {rounding or 'trunc'}")
    if not rounding and _is_one_plus_exp_of_minus(call[1], call[0]):
        # Inductor decomposes SiLU so, and a sigmoid needs no exact division.
        return f"silu({call.read(call[0])})"
    return f"{call.read(call[0])} {'//' if rounding else '/'} {call.read(call[1])}"


@elementwise(aten.pow)
def _power(call: Call) -> str:
    base, exponent = call.read(call[0]), call[1]
    if exponent in range(1, MOST_FACTORS + 1):
        return " * ".join([base] * int(exponent))
    if not call.result.dtype.is_floating_point:
        raise Unsupported("it is a power of integers")
    if exponent in range(-MOST_FACTORS, 0):
        return f"1 / ({' * '.join([base] * int(-exponent))})"
    return f"rsqrt({base})" if exponent == -0.5 else f"{base} ** {call.read(exponent)}"


@elementwise(aten.where)
def _where(call: Call) -> str:
    return f"where({call.read(call[0], torch.bool)}, {call.read(call[1])}, {call.read(call[2])})"


def _converted(call: Call, x: Any) -> str:
    """A cast that the graph spells out always rounds: it may be there for its rounding."""
    dtype = call.result.dtype
    if dtype == value_of(x).dtype or (dtype.is_floating_point and dtype.itemsize >= 4):
        return call.read(x)
    if dtype == torch.float8_e5m2:
        raise Unsupported("its cast to float8_e5m2 overflows to infinity")
    if dtype == torch.float8_e4m3fn:
        wide = call.exact(x, torch.float32)
        return f"f8e4m3(where(abs({wide}) > {LARGEST_F8E4M3}, nan, {wide}))"
    return call.exact(x, dtype)


@elementwise(prims.convert_element_type, aten.clone, aten.lift_fresh_copy)
def _convert(call: Call) -> str:
    return _converted(call, call[0])


@elementwise(aten.copy)
def _copy(call: Call) -> str:
    return call.broadcast(_converted(call, call[1]))


@elementwise(aten.full, aten.scalar_tensor)
def _constant(call: Call) -> str:
    number = call["fill_value" if "fill_value" in call.arguments else "s"]
    return call.broadcast(f"{type_name(call.result.dtype)}({call.read(number)})")


@elementwise(prims.iota)
def _iota(call: Call) -> str:
    length, start, step = (call.formula(call[name]) for name in ("length", "start", "step"))
    scaled = "" if (start, step) == ("0", "1") else f" * {step} + {start}"
    return f"{type_name(call.result.dtype)}(arange({length}){scaled})"
