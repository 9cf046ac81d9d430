#!/usr/bin/env python3
"""Times `redtune explain` on chains of growing length: long_programs.py BUILD_FOLDER"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LENGTHS = (3, 30, 300, 3000)
MOST_NODES = 9000
# The input, the lines that take turns, and the operations in one line.
CHAINS = {
    "reductions": ("f32[256, 256]", [f"a = a - mean(a, {i}, keepdims=True)" for i in (0, 1)], 5),
    "row reductions": ("f32[256, 256]", ["a = a / sum(a * a, 1, keepdims=True)"], 5),
    "pointwise": ("f32[4096]", ["a = a * 1.01 + x"], 2),
    "slices": ("f32[N]", ["a = a[1:-1]"], 1),
    "stencil": ("f32[4096]", ["a = a[1:] + a[:-1]"], 3),
    "gathers": ("i32[256]", ["a = take_along_axis(a, a, 0)"], 2),
}


def seconds(program: Path, given: str, lines: list[str], length: int) -> float:
    workload = {
        "name": "chain",
        "dims": {"N": [1, 65536]} if "N" in given else {},
        "inputs": {"x": given},
        "program": ["a = x", *(lines[i % len(lines)] for i in range(length)), "y = sum(a)"],
        "outputs": ["y"],
    }
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.json")
        job.write_text(json.dumps({"workloads": [workload]}))
        start = time.perf_counter()
        subprocess.run([program, "explain", job], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def main() -> None:
    program = Path(sys.argv[1], "redtune").resolve()
    lengths = [int(text) for text in sys.argv[2:]] or LENGTHS
    print("| chain of |", " | ".join(f"{length:,} lines" for length in lengths), "|")
    for name, (given, lines, nodes) in CHAINS.items():
        times = [
            f"{seconds(program, given, lines, n):.2f} s" if n * nodes <= MOST_NODES else ""
            for n in lengths
        ]
        print(f"| {name} |", " | ".join(times), "|", flush=True)


if __name__ == "__main__":
    main()
