#!/usr/bin/env python3
"""Rewrites docs/scoreboard.md and its chart from a run of all five jobs. Needs matplotlib.

publish.py RESULTS [SPECIALISTS...]
"""

import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from score import PEERS, SPECIALISTS, add_specialists, expected_rows, read

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent.parent / "docs"
Rows = dict[str, dict[str, Any]]
HEAD = """# Scoreboard

Every row behind the kernels' figures in [Performance](performance.md), which has the method.
Times are in microseconds, and the speed-up is over the fastest peer shown.
`benchmarks/scoreboard/publish.py` writes this page.
"""
SETS = {
    "Fixed shapes": "workloads",
    "Ranges of shapes": "dynamic",
    "Other programs": "more",
    "Production operations": "production",
    "Selection and scans": "selection",
}
HEADINGS = {"eager": "eager", "inductor": "torch.compile", "cub": "CUB"}


def best_peer(row: dict[str, Any]) -> float | None:
    return min((row[peer] for peer in PEERS + SPECIALISTS if peer in row), default=None)


def best_specialist(row: dict[str, Any]) -> str:
    times = [(row[peer], peer) for peer in SPECIALISTS if peer in row]
    if not times:
        return ""
    us, peer = min(times)
    note = ", selection only" if row.get(f"{peer}_selection") == us else ""
    return f"{us:.2f} ({peer}{note})"


def cells(row: dict[str, Any]) -> dict[str, str]:
    def number(value: float | None) -> str:
        return f"{value:.2f}" if value else ""

    return {
        "workload": f"`{row['name']}`",
        "floor": number(row["floor"]),
        "redtune": number(row["redtune"]),
        **{heading: number(row.get(peer)) for peer, heading in HEADINGS.items()},
        "best specialist": best_specialist(row),
        "speed-up": number((best_peer(row) or 0) / row["redtune"]),
        "x floor": number(row["redtune"] / row["floor"]),
    }


def table(job: Path, rows: Rows) -> str:
    body = [cells(rows[name]) for name, _ in expected_rows(job)]
    head = [heading for heading in body[0] if any(line[heading] for line in body)]
    lines = [head, ["---"] + ["---:"] * (len(head) - 1)]
    lines += [[line[heading] for heading in head] for line in body]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def chart(rows: list[dict[str, Any]]) -> None:
    theirs, ours, names = zip(
        *sorted(
            ((best_peer(row) or 0) / row["floor"], row["redtune"] / row["floor"], row["name"])
            for row in rows
        ),
        strict=True,
    )
    figure, axes = plt.subplots(figsize=(8, 10), layout="constrained")
    axes.hlines(names, ours, theirs, color="#ccc", zorder=1)
    axes.scatter(theirs, names, s=18, color="#777", label="the best peer")
    axes.scatter(ours, names, s=18, color="#c0392b", label="redtune")
    axes.set(xscale="log", xlabel="time over the memory floor, H100", ymargin=0.01)
    axes.set_xticks([1, 1.25, 1.5, 2, 3], ["1", "1.25", "1.5", "2", "3"])
    axes.minorticks_off()
    axes.tick_params(axis="y", labelsize=8)
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "scoreboard.png", dpi=90)


if __name__ == "__main__":
    results = read(Path(sys.argv[1]))
    add_specialists(results, map(Path, sys.argv[2:]))
    parts = (
        f"\n## {title}\n\n{table(HERE / f'{job}.json', results)}" for title, job in SETS.items()
    )
    (DOCS / "scoreboard.md").write_text(HEAD + "".join(parts))
    chart([results[name] for name, _ in expected_rows(HERE / "workloads.json")])
