#!/usr/bin/env python3
"""Prints and plots regret against measurements on the held-out workloads. Needs matplotlib."""

import csv
import json
import lzma
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

HERE = Path(__file__).resolve().parent
MEASUREMENTS = 32
REPLAYS = {
    "evolutionary, learned model": [],
    "evolutionary, analytical estimate": ["--model", "analytical"],
    "random": ["--strategy", "random"],
}


def trials_of(run: str) -> bytes:
    return lzma.decompress((HERE / f"h100_held_out_{run}.jsonl.xz").read_bytes())


def on_the_gpu() -> dict[str, list[float]]:
    """Each run's own order of trials, against the best time that any of the three found."""
    runs = {
        run: {
            record["workload"]: [trial["time_us"] for trial in record["trials"]]
            for record in map(json.loads, trials_of(run).splitlines())
        }
        for run in ("long", "search", "random")
    }
    best = {name: min(min(run[name]) for run in runs.values()) for name in runs["long"]}
    first = geometric_mean(times[1] / best[name] for name, times in runs["search"].items())
    print(f"the model's first pick: {first - 1:.1%}")
    return {
        label: [
            geometric_mean(min(times[: n + 1]) / best[name] for name, times in runs[run].items())
            for n in range(MEASUREMENTS)
        ]
        for label, run in (("evolutionary, learned model", "search"), ("random", "random"))
    }


def replayed(redtune: str, flags: list[str]) -> list[float]:
    command = [redtune, "replay", "-", "--measurements", str(MEASUREMENTS), *flags]
    output = subprocess.check_output(command, input=trials_of("long")).decode()
    return [float(row["regret"]) for row in csv.DictReader(output.splitlines())]


def main(redtune: str) -> None:
    panels = {
        "Searches on an H100": on_the_gpu(),
        "Replays of the long search's trials": {
            k: replayed(redtune, f) for k, f in REPLAYS.items()
        },
    }
    figure, both = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
    for axes, (title, curves) in zip(both, panels.items(), strict=True):
        for label, curve in curves.items():
            print(f"{title}, {label}:", *(f"{n}: {curve[n - 1] - 1:.1%}" for n in (1, 2, 8, 32)))
            colour = f"C{list(REPLAYS).index(label)}"
            percent = [100 * (regret - 1) for regret in curve]
            axes.plot(range(1, MEASUREMENTS + 1), percent, colour, label=label)
        axes.set(title=title, xlabel="measurements", yscale="log")
        axes.set_yticks([0.3, 1, 3, 10, 30, 100], ["0.3", "1", "3", "10", "30", "100"])
        axes.legend()
    both[0].set_ylabel("slower than the best, %")
    figure.savefig(HERE.parent.parent / "docs" / "regret.png", dpi=90)


if __name__ == "__main__":
    main(sys.argv[1])
