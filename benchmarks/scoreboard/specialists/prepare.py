"""Builds the folder that the specialists are loaded from. Needs nvcc and PyTorch, but no GPU."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .operations import SELECTIONS, operations_of

HERE = Path(__file__).resolve().parent
JOBS = [HERE.parent / f"{job}.json" for job in ("workloads", "production", "selection")]
TVM_FFI = "apache-tvm-ffi==0.1.16"
RUN_WHEELS = ["liger-kernel==0.8.7", "helion==1.6.1", "filecheck", TVM_FFI]
SOURCE_WHEELS = ["cuda-cccl==1.2.1", "flashinfer-python==0.7.8", "quack-kernels==0.6.5"]
COMPILER_WHEELS = ["nvidia-cutlass-dsl[cu13]==4.9.*", "einops", TVM_FFI]
NVCC = ["nvcc", "-std=c++17", "-O3", "-DNDEBUG", "-gencode=arch=compute_90a,code=sm_90a",
        "--expt-relaxed-constexpr", "-shared", "-Xlinker=-s,-z,defs",
        # Otherwise the libraries would share the static variables of inline functions.
        "-Xcompiler=-fPIC,-fno-gnu-unique"]  # fmt: skip
SOURCES = sorted(source.stem for source in (HERE / "native").glob("*.cu"))
CUTE_LIBRARIES = ["quack_cute", "flashinfer_cute"]


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, check=True, env=env)


def install_wheels(site: Path, work: Path, python: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--upgrade"]
    for_python = ["--no-deps", "--only-binary=:all:", f"--python-version={python}"]
    run(*pip, *for_python, "--target", site, *RUN_WHEELS)
    run(*pip, "--no-deps", "--target", work / "sources", *SOURCE_WHEELS)
    run(*pip, "--target", work / "compiler", *COMPILER_WHEELS)


def link_tvm_ffi(site: Path) -> list[str]:
    return [f"-L{site}/tvm_ffi/lib", "-ltvm_ffi", "-Xlinker=-rpath,$ORIGIN/../tvm_ffi/lib"]


def cccl_options(work: Path) -> list[str]:
    selections = [op for op in operations_of(JOBS) if op.kind in SELECTIONS and op.dtype == "f32"]
    shapes = {f"SHAPE({int(op.kind != 'bottomk')}, {op.length}, {op.k})\n" for op in selections}
    (work / "topk_shapes.inc").write_text("".join(sorted(shapes)))
    return [f"-I{work}/sources/cuda/cccl/headers/include", f"-I{work}"]


def flashinfer_options(work: Path) -> list[str]:
    """The headers and options with which FlashInfer builds itself."""
    data = work / "sources/flashinfer/data"
    folders = ["include", "cccl/cub", "cccl/libcudacxx/include", "cccl/thrust", "cutlass/include"]
    types = [f"-DFLASHINFER_ENABLE_{name}" for name in ("F16", "BF16", "FP8_E4M3", "FP8_E5M2")]
    return [*(f"-I{data / folder}" for folder in folders), *types, "-use_fast_math"]


def build_cuda(name: str, site: Path, work: Path) -> None:
    options = cccl_options(work) if name.startswith("cccl") else flashinfer_options(work)
    run(*NVCC, *options, HERE / f"native/{name}.cu", "-o", site / f"native/{name}.so")


def build_router(site: Path, work: Path) -> None:
    """FlashInfer's router is no header, so its own module is built, with its own entry point."""
    csrc = work / "sources/flashinfer/data/csrc"
    common = ("envUtils", "logger", "stringUtils", "tllmException")
    sources = [csrc / f"nv_internal/cpp/common/{name}.cpp" for name in common]
    folders = [csrc, csrc / "nv_internal", csrc / "nv_internal/include", site / "tvm_ffi/include"]
    run(*NVCC, *flashinfer_options(work), *(f"-I{folder}" for folder in folders),
        csrc / "fused_moe/noAuxTcKernels.cu", *sources, *link_tvm_ffi(site),
        "-o", site / "native/flashinfer_router.so")  # fmt: skip


def build_cute(name: str, site: Path, work: Path) -> None:
    objects = work / name
    shutil.rmtree(objects, ignore_errors=True)
    objects.mkdir()
    env = os.environ | {"PYTHONPATH": str(HERE.parent)}
    run(sys.executable, "-m", "specialists.compile_cute", name, work, *JOBS, env=env)
    runtime = max((work / "compiler").rglob("libcuda_dialect_runtime_static.a"))  # CUDA 13's.
    run(*NVCC, *sorted(objects.glob("*.o")), runtime, "-Xlinker=--exclude-libs,ALL",
        *link_tvm_ffi(site), "-o", site / f"native/{name}.so")  # fmt: skip
    shutil.copy(objects / "settings.json", site / f"native/{name}.json")


def main() -> None:
    steps = ["wheels", *SOURCES, "flashinfer_router", *CUTE_LIBRARIES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="the folder to build, which can then be moved")
    parser.add_argument("--work", type=Path, required=True, help="a folder for sources and objects")
    parser.add_argument("--python", default="3.12", help="the version that will load the site")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    args = parser.parse_args()
    site, work = args.site.resolve(), args.work.resolve()
    (site / "native").mkdir(parents=True, exist_ok=True)
    for step in args.steps:
        print(step, flush=True)
        if step == "wheels":
            install_wheels(site, work, args.python)
        elif step == "flashinfer_router":
            build_router(site, work)
        elif step in CUTE_LIBRARIES:
            build_cute(step, site, work)
        else:
            build_cuda(step, site, work)


if __name__ == "__main__":
    main()
