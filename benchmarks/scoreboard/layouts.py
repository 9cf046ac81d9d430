#!/usr/bin/env python3
"""Times RMSNorm on a slice of a fused QKV projection and on [B, S, H], beside a dense [M, H].

It needs a GPU and the Python package, and times by the method of peers.py.
"""

import json
import tempfile
import warnings
from pathlib import Path

import torch
from peers import time_us

import redtune
from redtune import command

WIDTH, BATCH = 4096, 4
DENSE = {
    "name": "dense",
    "dims": {"M": [1, 8192]},
    "inputs": {"x": f"bf16[M, {WIDTH}]", "w": f"bf16[{WIDTH}]"},
    "program": ["y = bf16(x * rsqrt(mean(x * x, axis=-1, keepdims=True) + 1e-6) * w)"],
    "outputs": ["y"],
}
STRIDED = DENSE | {
    "name": "strided",
    "dims": DENSE["dims"] | {"LD": {"range": [WIDTH, 4 * WIDTH], "multiple_of": 8}},
    "inputs": DENSE["inputs"] | {"x": {"type": f"bf16[M, {WIDTH}]", "strides": ["LD", 1]}},
}


def compare(table: redtune.Table, rows: int) -> str:
    def timed(name: str, views: list[torch.Tensor]) -> float:
        return time_us(table[name], [[x, w] for x in views])

    w = torch.randn(WIDTH, device="cuda").bfloat16()
    copies = max(4, min(64, (512 << 20) // (rows * WIDTH * 2)))
    fused = [torch.randn(rows, 3 * WIDTH, device="cuda").bfloat16() for _ in range(copies)]
    keys = [each[:, WIDTH : 2 * WIDTH] for each in fused]
    dense = [each.contiguous() for each in keys]
    plain = timed("dense", dense)
    folded = timed("dense", [x.view(BATCH, -1, WIDTH) for x in dense]) / plain
    sliced = timed("strided", keys) / plain
    return f"M={rows}: dense {plain:.2f} us; [B, S, H] {folded:.3f}x, the slice {sliced:.3f}x that"


def main() -> None:
    warnings.simplefilter("error", redtune.LayoutWarning)
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.json")
        job.write_text(json.dumps({"workloads": [DENSE, STRIDED]}))
        command.run("tune", job, "--db", job.with_suffix(".db"), "--budget", 4)
        table = redtune.open(job.with_suffix(".db"))
        for rows in (16, 300, 2048, 8192):
            print(compare(table, rows), flush=True)


if __name__ == "__main__":
    main()
