"""Evaluates a workload's own `program` with jax.numpy."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from .operations import Layout, Workload, layouts

DTYPES = {
    "f64": jnp.float64, "f32": jnp.float32, "f16": jnp.float16, "bf16": jnp.bfloat16,
    "f8e4m3": jnp.float8_e4m3fn, "i64": jnp.int64, "i32": jnp.int32, "i8": jnp.int8,
    "u8": jnp.uint8, "bool": jnp.bool_,
}  # fmt: skip
AS_IN_NUMPY = (
    "abs", "any", "ceil", "cumsum", "exp", "exp2", "inf", "log2", "maximum", "min", "prod",
    "reshape", "take", "take_along_axis", "tanh", "transpose", "var", "where",
)  # fmt: skip


def index_of(reduce: Callable[..., Array], x: Array, axis: int | None = None) -> Array:
    """Searches with i32 indices, which are JAX's default and faster."""
    x, axis = (x.ravel(), 0) if axis is None else (x, axis % x.ndim)
    return reduce(x, axis, jnp.int32).astype(jnp.int64)


def topk(x: Array, k: int, largest: bool = True) -> tuple[Array, Array]:
    values, indices = jax.lax.top_k(x if largest else -x, k)
    return values if largest else -values, indices.astype(jnp.int64)


def reduce(
    kind: str, x: Array, axis: Any = None, keepdims: bool = False, offsets: Array | None = None
) -> Array:
    if offsets is None:
        return getattr(jnp, kind)(x, axis=axis, keepdims=keepdims)
    if axis != 0:
        raise NotImplementedError("JAX reduces segments of the first axis only")
    lengths = jnp.diff(offsets).astype(jnp.int32)
    ids = jnp.repeat(jnp.arange(len(lengths), dtype=jnp.int32), lengths, total_repeat_length=len(x))
    combine = jax.ops.segment_max if kind == "max" else jax.ops.segment_sum
    result = combine(x, ids, len(lengths), indices_are_sorted=True)
    if kind == "mean":
        result /= jnp.maximum(lengths, 1).astype(x.dtype).reshape(-1, *[1] * (x.ndim - 1))
    return result[ids] if keepdims else result


FUNCTIONS: dict[str, Any] = {
    **{name: getattr(jnp, name) for name in AS_IN_NUMPY},
    **{name: partial(reduce, name) for name in ("sum", "mean", "max")},
    **{name: partial(jnp.asarray, dtype=dtype) for name, dtype in DTYPES.items()},
    "arange": partial(jnp.arange, dtype=jnp.int32),
    "argmax": partial(index_of, jax.lax.argmax),
    "argmin": partial(index_of, jax.lax.argmin),
    "logsumexp": jax.nn.logsumexp,
    "norm": jnp.linalg.vector_norm,
    "rsqrt": jax.lax.rsqrt,
    "sigmoid": jax.nn.sigmoid,
    "topk": topk,
}


def is_expressible(workload: Workload) -> bool:
    return set(re.findall(r"(\w+)\(", " ".join(workload["program"]))) <= FUNCTIONS.keys()


def memory_order(layout: Layout) -> list[int]:
    return sorted(range(len(layout.shape)), key=lambda axis: -layout.strides[axis])


def stored_shape(layout: Layout) -> list[int]:
    """JAX has no strides. A view is passed as the dense array that it permutes or slices."""
    if not layout.strides:
        return layout.shape
    if layout.offset:
        return [layout.shape[0], layout.strides[0]]
    return [layout.shape[axis] for axis in memory_order(layout)]


def view(layout: Layout, stored: Array) -> Array:
    if not layout.strides:
        return stored
    if layout.offset:
        return stored[:, layout.offset : layout.offset + layout.shape[1]]
    return stored.transpose([memory_order(layout).index(axis) for axis in range(stored.ndim)])


def widen(value: Array) -> Array:
    """Programs compute on 16-bit floats in f32."""
    return value.astype(jnp.float32) if value.dtype in (jnp.float16, jnp.bfloat16) else value


def evaluate(workload: Workload, *stored: Array) -> tuple[Array, ...]:
    values = dict(zip(workload["inputs"], map(view, layouts(workload), stored), strict=True))
    for line in workload["program"]:
        assigned: dict[str, Array] = {}
        exec(line, FUNCTIONS | {name: widen(value) for name, value in values.items()}, assigned)
        values |= assigned
    return tuple(values[name] for name in workload["outputs"])
