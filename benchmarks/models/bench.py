#!/usr/bin/env python3
"""Times whole models under torch.compile, one back end after another. See docs/performance.md."""

import argparse
import collections
import fcntl
import importlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from zoo import Case

LIBRARY = re.compile(
    r"gemm|gemv|nvjet|cutlass|cublas|xmma|cudnn|flash|fmha|conv[0-9_]|grad2d|sm\d\d_"
)
STEPS = 5


def prepare(build: Callable[[int], Case], device: str, scale: int) -> Case:
    torch.manual_seed(0)
    with torch.device(device):
        model, step, inputs = build(scale)
    dtype = torch.bfloat16 if device == "cuda" else torch.float32
    return model.to(dtype), step, [x.to(dtype) if x.is_floating_point() else x for x in inputs]


def run_step(
    step: Callable[..., Tensor], model: torch.nn.Module, inputs: list[Tensor]
) -> list[Tensor]:
    """The result, and in training every gradient."""
    model.zero_grad(set_to_none=True)
    with torch.set_grad_enabled(model.training):
        result = step(model, *inputs)
    if model.training:
        result.backward()
    return [result.detach(), *(p.grad for p in model.parameters() if p.grad is not None)]


def squares(tensors: Iterable[Tensor]) -> float:
    return sum(t.double().square().sum().item() for t in tensors)


def errors(got: list[Tensor], want: list[Tensor]) -> list[float]:
    """Relative errors: of the result, and of all gradients together."""
    parts = (slice(0, 1), slice(1, None))
    off = [squares(a - b for a, b in zip(got[p], want[p], strict=True)) for p in parts]
    return [(e / (squares(want[p]) or 1)) ** 0.5 for e, p in zip(off, parts, strict=True)]


def busy_us(kernels: list[Any]) -> float:
    """Time in which at least one of the kernels runs, for one step."""
    total = end = 0.0
    for span in sorted((k.time_range for k in kernels), key=lambda span: span.start):
        total += max(0.0, span.end - max(span.start, end))
        end = max(end, span.end)
    return round(total / STEPS, 1)


def profile(call: Callable[[], object]) -> dict[str, Any]:
    call()
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(4 * STEPS):
        call()
    torch.cuda.synchronize()
    wall = (time.perf_counter() - began) / (4 * STEPS)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as trace:
        for _ in range(STEPS):
            call()
        torch.cuda.synchronize()
    kernels = [e for e in trace.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    rest = [
        k for k in kernels if k.name.startswith(("triton", "redtune")) or not LIBRARY.search(k.name)
    ]
    times: collections.Counter[str] = collections.Counter()
    for kernel in rest:
        times[kernel.name] += kernel.time_range.elapsed_us() / STEPS
    return {
        "wall_us": round(wall * 1e6),
        "gpu_us": busy_us(kernels),
        "rest_us": busy_us(rest),
        "launches": len(kernels) // STEPS,
        "largest": [[n[:110], round(us, 1)] for n, us in times.most_common(12)],
    }


def measure(build: Callable[[int], Case], backend: str, args: argparse.Namespace) -> None:
    model, step, inputs = prepare(build, args.device, args.scale)
    want = run_step(step, model, inputs)
    options = json.loads(args.options) if backend == "redtune" else None
    compiled = torch.compile(step, backend=backend, dynamic=False, options=options or None)
    began = time.monotonic()
    run_step(compiled, model, inputs)
    row = {
        "name": build.__name__,
        "backend": backend,
        "compile_s": round(time.monotonic() - began, 1),
    }
    row["errors"] = errors(run_step(compiled, model, inputs), want)
    if args.lock is not None:
        fcntl.flock(args.lock, fcntl.LOCK_EX)
    if args.device == "cuda":
        del want
        torch.cuda.empty_cache()
        row |= profile(lambda: run_step(compiled, model, inputs))
        row["device"] = torch.cuda.get_device_name()
    with args.out.open("a") as out:
        print(json.dumps(row), file=out)
    print(*(v for k, v in row.items() if k != "largest"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="JSON Lines, appended to")
    parser.add_argument("--backends", default="inductor,redtune")
    parser.add_argument("--options", default="{}", help="JSON, for the redtune back end")
    parser.add_argument("--zoo", default="zoo", help="comma-separated modules")
    parser.add_argument("--only", default="", help="regular expression on model names")
    parser.add_argument("--device", default="cuda", help="cpu checks results and times nothing")
    parser.add_argument("--scale", type=int, default=1, help="shrinks the inputs")
    parser.add_argument("--jobs", type=int, default=1, help="processes that compile at once")
    parser.add_argument("--lock", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    models = [m for zoo in args.zoo.split(",") for m in importlib.import_module(zoo).MODELS]
    runs = [
        (m, b) for b in args.backends.split(",") for m in models if re.search(args.only, m.__name__)
    ]
    if len(runs) == 1:
        return measure(*runs[0], args)

    def apart(run: tuple[Callable[[int], Case], str]) -> int:
        one = ["--only", f"^{run[0].__name__}$", "--backends", run[1]]
        # A process shares the lock from before its start to after its exit, and times with it
        # alone. So compiles may overlap each other, but nothing overlaps a timing.
        with open(Path(tempfile.gettempdir(), "models.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            command = [sys.executable, *sys.argv, *one, "--lock", str(lock.fileno())]
            return subprocess.run(command, pass_fds=[lock.fileno()], check=False).returncode

    with ThreadPoolExecutor(args.jobs) as pool:
        sys.exit(any(list(pool.map(apart, runs))))


if __name__ == "__main__":
    main()
