#!/usr/bin/env python3
"""Times the plain top-k workloads of selection.json on hard rows: hard_rows.py DATABASE

It needs a GPU and the Python package, and times by the method of peers.py.
"""

import json
import sys
from pathlib import Path

import torch
from peers import input_sets, time_us

import redtune

KINDS = {
    "rising": lambda x: x.sort().values,
    "falling": lambda x: x.sort(descending=True).values,
    "equal": torch.ones_like,
    "few values": torch.round,
    "masked": lambda x: x.masked_fill(torch.rand_like(x) > 4 / x.shape[-1], float("-inf")),
}


def main(database: str) -> None:
    table = redtune.open(database)
    job = json.loads(Path(__file__).with_name("selection.json").read_text())
    for workload in job["workloads"]:
        if workload["meta"]["group"] != "topk" or len(workload["inputs"]) > 1:
            continue
        op, sets = table[workload["name"]], input_sets(workload)
        usual = time_us(op, sets)
        ratios = (
            f"{kind} {time_us(op, [[change(x)] for (x,) in sets]) / usual:.2f}x"
            for kind, change in KINDS.items()
        )
        print(f"{workload['name']}: random {usual} us;", ", ".join(ratios), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
