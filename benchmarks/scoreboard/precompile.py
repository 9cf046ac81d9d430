#!/usr/bin/env python3
"""Fills Inductor's caches for jobs on all cores, which shortens peers.py: precompile.py JOB..."""

import fcntl
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from peers import compile_peer, make_input, shapes_of, torch_function
from torch._inductor.runtime.benchmarking import benchmarker


def take_turns_at_timing() -> None:
    """Inductor tunes by timing its kernels, which another process's timing would disturb."""
    time_kernel = benchmarker.benchmark_gpu

    def alone(*arguments: Any, **options: Any) -> Any:
        with Path(tempfile.gettempdir(), "precompile.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return time_kernel(*arguments, **options)

    benchmarker.benchmark_gpu = alone
    torch._inductor.config.compile_threads = 1


def precompile(workload: dict[str, Any]) -> str:
    try:
        compile_peer(torch_function(workload))(*map(make_input, workload["inputs"].values()))
    except Exception as error:
        return f"{workload['label']}: {type(error).__name__}"
    torch.cuda.empty_cache()
    return str(workload["label"])


def main(jobs: list[str]) -> None:
    with multiprocessing.get_context("spawn").Pool(os.cpu_count(), take_turns_at_timing) as pool:
        for line in pool.imap_unordered(precompile, shapes_of(jobs)):
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
