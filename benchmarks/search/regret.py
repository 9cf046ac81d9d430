#!/usr/bin/env python3
"""Prints and plots regret against measurements, from what `evaluate` recorded: regret.py REDTUNE

It needs matplotlib.
"""

import csv
import json
import lzma
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

HERE = Path(__file__).resolve().parent
MEASUREMENTS = 16
PLAIN = "generated_100_"
REPLAYS = {
    "learned model": [],
    "analytical estimate": ["--model", "analytical"],
    "random": ["--strategy", "random"],
}
Curves = dict[str, list[float]]
"""The time over the best, after one measurement, two, and so on."""


def trials_of(run: str) -> bytes:
    return lzma.decompress((HERE / f"h100_held_out_{run}.jsonl.xz").read_bytes())


def times_of(run: str) -> dict[str, list[float]]:
    records = map(json.loads, trials_of(run).splitlines())
    return {each["workload"]: [trial["time_us"] for trial in each["trials"]] for each in records}


def on_the_gpu() -> Curves:
    """The short search, from the model's pick on, against the best time that either found."""
    short, long = times_of("short"), times_of("long")
    groups = {
        "all": list(short),
        "reductions and norms": [name for name in short if name.startswith(PLAIN)],
        "other families": [name for name in short if not name.startswith(PLAIN)],
    }

    def regret(name: str, count: int) -> float:
        seen = short[name][1:2] if count == 1 else short[name][:count]
        return min(seen) / min(short[name] + long[name])

    counts = range(1, MEASUREMENTS + 1)
    return {
        label: [geometric_mean(regret(name, count) for name in names) for count in counts]
        for label, names in groups.items()
    }


def replayed(redtune: str, flags: list[str]) -> list[float]:
    command = [redtune, "replay", "-", "--measurements", str(MEASUREMENTS), *flags]
    output = subprocess.check_output(command, input=trials_of("long")).decode()
    return [float(row["regret"]) for row in csv.DictReader(output.splitlines())]


def main(redtune: str) -> None:
    panels = {
        "Searches on an H100": on_the_gpu(),
        "Replays of the long search": {k: replayed(redtune, f) for k, f in REPLAYS.items()},
    }
    figure, both = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
    for axes, (title, curves) in zip(both, panels.items(), strict=True):
        for label, curve in curves.items():
            print(f"{title}, {label}:", *(f"{n}: {curve[n - 1] - 1:.2%}" for n in (1, 4, 8, 16)))
            percent = [100 * (regret - 1) for regret in curve]
            axes.plot(range(1, MEASUREMENTS + 1), percent, label=label)
        axes.set(title=title, xlabel="measurements", yscale="log")
        axes.set_yticks([0.3, 1, 3, 10, 30], ["0.3", "1", "3", "10", "30"])
        axes.legend()
    both[0].set_ylabel("slower than the best, %")
    figure.savefig(HERE.parent.parent / "docs" / "regret.png", dpi=90)


if __name__ == "__main__":
    main(sys.argv[1])
