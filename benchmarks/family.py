#!/usr/bin/env python3
"""Tunes RMSNorm over three types and four widths, as a family and apart: family.py REDTUNE

It needs a GPU. Each way starts with an empty database and an empty cache of cubins.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

TYPES, WIDTHS = ["bf16", "f16", "f32"], [2048, 4096, 5120, 8192]


def rmsnorm(name: str, kind: str, width: int | str) -> dict[str, Any]:
    return {
        "name": name,
        "dims": {"M": [1, 8192]},
        "inputs": {"x": f"{kind}[M, {width}]", "w": f"{kind}[{width}]"},
        "program": [f"y = {kind}(x * rsqrt(mean(x * x, axis=-1, keepdims=True) + 1e-6) * w)"],
        "outputs": ["y"],
    }


def tune(redtune: str, workloads: list[dict[str, Any]]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.json")
        job.write_text(json.dumps({"workloads": workloads}))
        start = time.monotonic()
        printed = subprocess.check_output(
            [redtune, "tune", job, "--db", job.with_suffix(".db"), "--json"],
            env=os.environ | {"REDTUNE_CACHE": str(Path(folder, "cubins"))},
        )
        seconds = time.monotonic() - start
    rows = json.loads(printed)["workloads"]
    time_us = geometric_mean(row["time_us"] for row in rows)
    return f"{seconds:.1f} s, {sum(row['trials'] for row in rows)} trials, kernels {time_us:.3f} us"


def main(redtune: str) -> None:
    family = rmsnorm("rmsnorm", "T", "H") | {"for": {"T": TYPES, "H": WIDTHS}}
    print("As a family:", tune(redtune, [family]), flush=True)
    apart = [rmsnorm(f"{kind}_{width}", kind, width) for kind, width in product(TYPES, WIDTHS)]
    print("Apart:", tune(redtune, apart))


if __name__ == "__main__":
    main(sys.argv[1])
