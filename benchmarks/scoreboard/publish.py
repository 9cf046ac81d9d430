#!/usr/bin/env python3
"""Rewrites docs/scoreboard.md and its chart from a side-by-side run. Needs matplotlib.

publish.py RESULTS [SPECIALISTS...]
"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from score import PEERS, SPECIALISTS, add_specialists, expected_rows, read

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent.parent / "docs"
Rows = dict[str, dict[str, Any]]
HEAD = """# Scoreboard

Every figure of the side-by-side run that [Performance](performance.md) describes.
Times are in microseconds. `benchmarks/scoreboard/publish.py` writes this page.
"""
SETS = {"Fixed shapes": "workloads", "Ranges of shapes": "dynamic", "Other programs": "more"}
OPTIONAL_SETS = {"Production operations": "production", "Selection and scans": "selection"}


def best_peer(row: dict[str, Any]) -> float:
    return float(min(row[peer] for peer in PEERS if peer in row))


def against_specialists(row: dict[str, Any]) -> list[str]:
    """The fastest specialist, and the speed-up over the fastest peer of any kind."""
    times = [(row[peer], peer) for peer in SPECIALISTS if peer in row]
    if not times:
        return ["", f"{best_peer(row) / row['redtune']:.2f}"]
    us, peer = min(times)
    note = ", selection only" if row.get(f"{peer}_selection") == us else ""
    return [f"{us:.2f} ({peer}{note})", f"{min(us, best_peer(row)) / row['redtune']:.2f}"]


def table(job: Path, rows: Rows) -> str:
    workloads = json.loads(job.read_text())["workloads"]
    neighbours = {w["name"]: w["meta"]["neighbour"] for w in workloads if "neighbour" in w["meta"]}
    head = ["workload", "floor", "redtune", "eager", "torch.compile", "CUB", "speed-up", "x floor"]
    specialists = any(peer in rows[name] for name, _ in expected_rows(job) for peer in SPECIALISTS)
    head += ["best specialist", "speed-up over all"] if specialists else []
    head += ["its neighbour's x floor"] if neighbours else []
    lines = [head, ["---"] + ["---:"] * (len(head) - 1)]
    for name, _ in expected_rows(job):
        row = rows[name]
        times = (row.get(key) for key in ("floor", "redtune", "eager", "inductor", "cub"))
        ratios = best_peer(row) / row["redtune"], row["redtune"] / row["floor"]
        lines.append([f"`{name}`", *(f"{x:.2f}" if x else "" for x in (*times, *ratios))])
        lines[-1] += against_specialists(row) if specialists else []
        if near := rows.get(neighbours.get(name, "")):
            lines[-1].append(f"{near['redtune'] / near['floor']:.2f} (`{near['name']}`)")
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def chart(rows: list[dict[str, Any]]) -> None:
    rows = sorted(rows, key=lambda row: best_peer(row) / row["floor"])
    names = [row["name"] for row in rows]
    ours = [row["redtune"] / row["floor"] for row in rows]
    theirs = [best_peer(row) / row["floor"] for row in rows]
    figure, axes = plt.subplots(figsize=(8, 10), layout="constrained")
    axes.hlines(names, ours, theirs, color="#ccc", zorder=1)
    axes.scatter(theirs, names, s=18, color="#777", label="best of PyTorch, torch.compile and CUB")
    axes.scatter(ours, names, s=18, color="#c0392b", label="redtune")
    axes.set(xscale="log", xlabel="time over the memory floor, H100", ymargin=0.01)
    axes.set_xticks([1, 1.5, 2, 3, 5, 10], ["1", "1.5", "2", "3", "5", "10"])
    axes.minorticks_off()
    axes.tick_params(axis="y", labelsize=8)
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "scoreboard.png", dpi=90)


if __name__ == "__main__":
    results = read(Path(sys.argv[1]))
    add_specialists(results, map(Path, sys.argv[2:]))
    sets = SETS | {
        title: job
        for title, job in OPTIONAL_SETS.items()
        if any(name in results for name, _ in expected_rows(HERE / f"{job}.json"))
    }
    parts = (
        f"\n## {title}\n\n{table(HERE / f'{job}.json', results)}" for title, job in sets.items()
    )
    (DOCS / "scoreboard.md").write_text(HEAD + "".join(parts))
    chart([results[name] for name, _ in expected_rows(HERE / "workloads.json")])
