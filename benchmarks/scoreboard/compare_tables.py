#!/usr/bin/env python3
"""Times the workloads that two databases share, on this GPU: compare_tables.py OWN OTHER

OTHER may be tuned for another GPU of this architecture. The method is that of peers.py.
"""

import math
import sys
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import torch
from peers import DTYPES, set_count, time_us

import redtune

MOST_ELEMENTS = 1 << 28


def shape_of(argument: redtune.Argument, point: list[int]) -> list[int]:
    return [eval(extent, {"d": point}) for extent in argument.shape]


def points_of(op: redtune.Op) -> Iterator[list[int]]:
    """Four along the diagonal of its dims' ranges, or the one of a fixed shape."""
    for share in (0.1, 0.4, 0.7, 0.95) if op.dims else (0,):
        point = [round(dim[0] * (dim[-1] / dim[0]) ** share) for dim in op.dims.values()]
        if all(math.prod(shape_of(x, point)) <= MOST_ELEMENTS for x in op.inputs):
            yield point


def made_up(argument: redtune.Argument, point: list[int]) -> Any:
    if argument.by_value:
        return 1e-5
    return torch.randn(shape_of(argument, point), device="cuda").to(DTYPES[argument.type])


def loss(own: redtune.Op, other: redtune.Op, point: list[int]) -> float:
    size = sum(math.prod(shape_of(x, point)) * DTYPES[x.type].itemsize for x in own.inputs)
    sets = [[made_up(x, point) for x in own.inputs] for _ in range(set_count(size))]
    return float(time_us(other, sets) / time_us(own, sets))


def main(own: redtune.Table, other: redtune.Table) -> None:
    losses = []
    for name in sorted(set(own) & set(other)):
        of_workload = [loss(own[name], other[name], point) for point in points_of(own[name])]
        print(name, *(f"{each:.3f}" for each in of_workload), flush=True)
        losses += of_workload
    print(
        f"At {len(losses)} shapes the other takes {geometric_mean(losses):.3f} times as long, "
        f"and {max(losses):.2f} times at worst."
    )


if __name__ == "__main__":
    main(*map(redtune.open, sys.argv[1:]))
