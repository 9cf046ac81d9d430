"""Compiles QuACK's or FlashInfer's CuTe DSL kernels for an H100 without one. prepare.py runs it."""

import json
import os
import site
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from .operations import Operation, operations_of

H100 = SimpleNamespace(
    major=9, minor=0, multi_processor_count=132, shared_memory_per_block_optin=227 << 10
)
LARGEST_CLUSTER = 16
Compiled = tuple[Any, dict[str, int]]  # The kernel, and the numbers that its launch needs.


def quack(op: Operation) -> Compiled | None:
    cutlass, norm = import_module("cutlass"), import_module("quack.rmsnorm")
    types = {"f32": cutlass.Float32, "f16": cutlass.Float16, "bf16": cutlass.BFloat16}
    t, n, layer = types.get(op.dtype), op.length, op.kind.startswith("layernorm")
    match op.kind:
        case "softmax":
            return import_module("quack.softmax").Softmax.compile(t, t, n), {}
        case "topk_softmax":
            return import_module("quack.topk").TopK.compile(t, n, op.k, True), {}
        case "cross_entropy":
            loss = import_module("quack.cross_entropy").CrossEntropy
            return loss.compile(t, cutlass.Int64, None, n, False, False, None, None), {}
        case "rmsnorm" | "add_rmsnorm" | "layernorm":
            residual, bias = t if op.kind == "add_rmsnorm" else None, t if layer else None
            tensors = t, t, residual, t, bias, residual
            return norm._compile_rmsnorm_fwd(*tensors, n, False, False, layer, False), {}
        case "rmsnorm_backward" | "layernorm_backward":
            options = {"T_hint": norm._bucket_T_hint(op.rows), "is_layernorm": layer}
            kernel = norm._compile_rmsnorm_bwd(n, t, t, t, t, layer, None, None, True, **options)
            blocks = import_module("quack.rmsnorm_config").get_sm_count(n, 0)
            return kernel, {"blocks": blocks}
    return None


def flashinfer(op: Operation) -> Compiled | None:
    def kernels(name: str) -> Any:
        return import_module(f"flashinfer.norm.kernels.{name}")

    t, n = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}.get(op.dtype), op.length
    match op.kind:
        case "rmsnorm":
            return kernels("rmsnorm")._get_compiled_rmsnorm_kernel(t, n, 0.0, False, 90), {}
        case "add_rmsnorm":
            build = kernels("fused_add_rmsnorm")._get_compiled_fused_add_rmsnorm_kernel
            return build(t, n, 0.0, False, 90), {}
        case "layernorm":
            return kernels("layernorm")._get_compiled_layernorm_kernel(t, t, n, False), {}
    return None


def import_flashinfer_kernels(sources: Path) -> None:
    """Skips the packages' own `__init__.py`, which need a GPU and a dozen other libraries."""
    for name in ("flashinfer", "flashinfer.norm", "flashinfer.norm.kernels", "flashinfer.cute_dsl"):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(sources.joinpath(*name.split(".")))]
    utils: Any = import_module("flashinfer.norm.utils")
    utils._probe_max_cluster_n = lambda _: LARGEST_CLUSTER


def main(name: str, work: Path, jobs: list[Path]) -> None:
    os.environ.update(CUTE_DSL_ARCH="sm_90a", QUACK_ARCH="90", QUACK_CACHE_ENABLED="0")
    site.addsitedir(str(work / "compiler"))
    sys.path.append(str(work / "sources"))
    torch.cuda.current_device = lambda: 0
    torch.cuda.get_device_properties = lambda *_: H100
    build = {"quack_cute": quack, "flashinfer_cute": flashinfer}[name]
    if build is flashinfer:
        import_flashinfer_kernels(work / "sources")
    settings = {}
    for key, op in {op.key: op for op in operations_of(jobs)}.items():
        if op.length % 8:  # The kernels' copies need rows of whole 16-byte vectors.
            continue
        if compiled := build(op):
            kernel, settings[key] = compiled
            path = work / name / f"{key}.o"
            kernel.export_to_c(object_file_path=str(path), function_name=f"{name}_{key}")
    (work / name / "settings.json").write_text(json.dumps(settings, indent=1))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [Path(job) for job in sys.argv[3:]])
