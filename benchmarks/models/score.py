#!/usr/bin/env python3
"""Prints redtune's speed-up over Inductor from the output of bench.py: score.py RESULTS"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

TIMES = {"gpu_us": "kernels", "rest_us": "without libraries", "wall_us": "wall"}


def is_as_accurate(ours: dict[str, Any], peer: dict[str, Any]) -> bool:
    """Both round differently from eager, so ours may be off by about as much as the peer is."""
    return all(a <= 2 * b + 1e-3 for a, b in zip(ours["errors"], peer["errors"], strict=True))


def describe(gains: list[float]) -> str:
    return "  ".join(f"{what} {x:.3f}x" for what, x in zip(TIMES.values(), gains, strict=True))


def main(results: str) -> bool:
    lines = Path(results).read_text().splitlines()
    rows = {(row["name"], row["backend"]): row for row in map(json.loads, lines)}
    names, gains = sorted({name for name, _ in rows}), []
    for name in names:
        peer, ours = rows.get((name, "inductor")), rows.get((name, "redtune"))
        if not (peer and ours and is_as_accurate(ours, peer)):
            print(f"{name:28} FAILED: missing, or further from eager than Inductor is")
            continue
        gains.append([peer[key] / ours[key] for key in TIMES])
        first = f"first step {ours['compile_s']} s against {peer['compile_s']} s"
        print(f"{name:28} {describe(gains[-1])}  {first}")
    if gains:
        print(f"{'mean':28} {describe(list(map(geometric_mean, zip(*gains, strict=True))))}")
    return len(gains) < len(names)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
