"""`redtune.jit`: a PyTorch function, and its gradient, on redtune's kernels alone."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from redtune._core import InputError

MOST_VARIANTS = 4096
"""Each type, rank, layout and Python value of the arguments is traced anew."""

P = ParamSpec("P")
R = TypeVar("R")


@overload
def jit(function: Callable[P, R], /, **options: Any) -> Callable[P, R]: ...
@overload
def jit(**options: Any) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Decorates a function, bare or with the options of the `torch.compile` back end.

    An operator that redtune cannot take raises an InputError that names it.
    """
    import torch  # noqa: PLC0415 - PyTorch is optional.
    from torch.autograd import forward_ad  # noqa: PLC0415
    from torch.utils._pytree import tree_any  # noqa: PLC0415

    from redtune.backend import check_torch_version  # noqa: PLC0415
    from redtune.backend.options import read_options  # noqa: PLC0415

    check_torch_version()
    chosen = read_options(options)
    if function is None:
        return functools.partial(jit, **options)
    from redtune.backend.whole import whole_backend  # noqa: PLC0415

    compiled = torch.compile(function, backend=whole_backend(chosen), fullgraph=True)
    configure = torch._dynamo.config._make_closure_patcher(
        recompile_limit=MOST_VARIANTS,
        accumulated_recompile_limit=MOST_VARIANTS,
        specialize_int=True,
    )

    def has_tangent(x: object) -> bool:
        """A compiled function would drop it without a word."""
        return isinstance(x, torch.Tensor) and forward_ad.unpack_dual(x).tangent is not None

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling():
            return function(*arguments, **keywords)
        if forward_ad._current_level >= 0 and tree_any(has_tangent, (arguments, keywords)):
            raise InputError("redtune.jit cannot take a dual tensor: it has no forward-mode AD")
        restore = configure()
        try:
            return compiled(*arguments, **keywords)
        except torch._dynamo.exc.BackendCompilerFailed as error:
            if isinstance(error.inner_exception, InputError):
                raise error.inner_exception from None
            raise
        except (torch._dynamo.exc.Unsupported, torch._dynamo.exc.UserError) as error:
            raise InputError(f"redtune.jit cannot trace the function whole: {error}") from None
        finally:
            restore()

    return call
