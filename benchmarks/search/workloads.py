#!/usr/bin/env python3
"""Prints a job of generated workloads, to train a cost model on or to test one."""

import argparse
import json
import math
import random
from collections.abc import Callable
from typing import Any

SIZES = {"f32": 4, "bf16": 2, "f16": 2, "f64": 8, "i32": 4, "i8": 1, "bool": 1}
REDUCTIONS = ["sum", "mean", "max", "min", "argmax", "argmin", "norm", "var", "dot"]
KEPT = "keepdims=True"
Workload = dict[str, Any]


class Maker:
    """Draws one workload whose main input has about `size` bytes."""

    def __init__(self, draw: random.Random, size: float, reach: int) -> None:
        """With dims, their ranges span `reach` times more than an octave or two."""
        self.draw, self.size, self.reach = draw, size, reach
        self.type = draw.choice(["f32", "f32", "bf16", "bf16", "f16"])
        self.dims: dict[str, Any] = {}

    def between(self, low: float, high: float) -> int:
        """Half are as round as real sizes often are, and the others arbitrary."""
        value = math.exp(self.draw.uniform(math.log(low), math.log(max(low, high))))
        step = 2 ** max(0, int(math.log2(value)) - self.draw.choice([0, 1, 2, 30, 30]))
        return max(2, round(value / step) * step)

    def shape(self, *limits: tuple[float, float], only_rows_vary: bool = False) -> list[str]:
        """The inner extents lie within `limits`, and the outermost takes what is left."""
        left, extents = self.size / SIZES[self.type], []
        for low, high in limits:
            extents.append(self.between(low, min(high, left / 2)))
            left /= extents[-1]
        extents.insert(0, self.between(max(left, 1), left))
        names = list(map(str, extents))
        last = 0 if only_rows_vary else len(limits)
        for axis in {0, self.draw.choice([0, last])} if self.reach else ():
            names[axis], top = f"D{axis}", 2 ** math.ceil(math.log2(extents[axis]))
            self.dims[names[axis]] = [top // self.draw.choice([2, 4]) // self.reach + 1, top]
        return names

    def tensor(self, *extents: str) -> str:
        return f"{self.type}[{', '.join(extents)}]"

    def finish(self, inputs: dict[str, Any], *lines: str, outputs: str = "y") -> Workload:
        program = [line.replace("CAST", self.type) for line in lines]
        return {"dims": self.dims, "inputs": inputs, "program": program, "outputs": outputs.split()}

    def plain(self, axes: str, *limits: tuple[float, float]) -> Workload:
        name = self.draw.choice(["sum", "sum", *REDUCTIONS])
        if name in ("sum", "max") and self.draw.random() < 0.35:
            self.type = self.draw.choice(["f64", "i32", "i8", "bool"])
        shape = self.shape(*limits)
        x: Any = self.tensor(*shape)
        if len(shape) == 2 and self.draw.random() < 0.1:
            x = {"type": x, "strides": [f"{shape[1]} + 3", 1], "offset": 1}
        if name == "dot":
            return self.finish({"x": x, "z": x}, f"y = sum(x * z, axis={axes})")
        if name == "var":
            lines = f"v = CAST(var(x, axis={axes}))", f"m = CAST(mean(x, axis={axes}))"
            return self.finish({"x": x}, *lines, outputs="v m")
        cast = "CAST" if "16" in self.type and not name.startswith("arg") else ""
        return self.finish({"x": x}, f"y = {cast}({name}(x, axis={axes}))")

    def normalised(self, axes: str, *limits: tuple[float, float]) -> Workload:
        shape = self.shape(*limits)
        x, w, over = self.tensor(*shape), self.tensor(shape[-1]), f"axis={axes}, {KEPT}"
        softmax = f"e = exp(x - max(x, {over}))", f"y = CAST(e / sum(e, {over}))"
        standard = f"z = (x - mean(x, {over})) * rsqrt(var(x, {over}) + 1e-5)"
        rms = f"y = CAST(h * rsqrt(mean(h * h, {over}) + 1e-6) * w)"
        scale = f"s = maximum(max(abs(x), {over}), 1e-9) / 448"
        choices = [
            self.finish({"x": x}, *softmax),
            self.finish({"x": x}, *softmax),
            self.finish({"x": x}, f"y = CAST(x - logsumexp(x, {over}))"),
            self.finish({"x": x}, f"y = logsumexp(x, {over})"),
            self.finish({"h": x, "w": w}, rms),
            self.finish({"x": x, "r": x, "w": w}, "h = CAST(x + r)", rms, outputs="h y"),
            self.finish({"x": x, "w": w, "b": w}, standard, "y = CAST(z * w + b)"),
            self.finish({"x": x}, standard, "y = CAST(z * sigmoid(z))"),
            self.finish({"x": x}, scale, "y = f8e4m3(x / s)", outputs="s y"),
            self.finish({"x": x, "g": x}, f"y = CAST(x * (g - sum(x * g, {over})))"),
        ]
        return self.draw.choice(choices)

    def backward(self) -> Workload:
        shape = self.shape((256, 8192))
        x = self.tensor(*shape)
        dx = f"dx = CAST(g * w - x * mean(g * w * x, axis=1, {KEPT}))"
        inputs = {"x": x, "g": x, "w": self.tensor(shape[1])}
        return self.finish(inputs, dx, "dw = sum(g * x, axis=0)", outputs="dx dw")


Kinds = list[tuple[int, Callable[[Maker], Workload]]]
"""Each way to draw a workload, after its weight."""

KINDS: Kinds = [
    (7, lambda m: m.plain("None")),
    (8, lambda m: m.plain("1", (2, 256))),
    (8, lambda m: m.plain("1", (256, 32768))),
    (8, lambda m: m.plain("1", (32768, 1e7))),
    (5, lambda m: m.plain("0", (2, 128))),
    (11, lambda m: m.plain("0", (128, 16384))),
    (3, lambda m: m.plain("0", (16384, 1e7))),
    (6, lambda m: m.plain("1", (4, 4096), (8, 2048))),
    (5, lambda m: m.plain("(0, 2)", (32, 1024), (16, 8192))),
    (7, lambda m: m.normalised("1", (16, 512))),
    (12, lambda m: m.normalised("1", (512, 16384))),
    (11, lambda m: m.normalised("1", (16384, 300000))),
    (3, lambda m: m.normalised("1", (4, 2048), (64, 65536))),
    (3, lambda m: m.normalised("(1, 2)", (4, 40), (256, 16384))),
    (3, Maker.backward),
]


def main(kinds: Kinds) -> None:
    parser = argparse.ArgumentParser(description="Prints a job of generated workloads.")
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--megabytes", type=float, default=200, help="of the largest input")
    parser.add_argument("--dims", type=float, default=0.25, help="the share that has dims")
    parser.add_argument("--reach", type=int, default=1, help="widens the dims' ranges")
    given = parser.parse_args()
    draw, lines = random.Random(given.seed), []
    for number in range(given.count):
        size = 1e5 * (given.megabytes * 10) ** (draw.random() ** 0.6)
        ((_, kind),) = draw.choices(kinds, [weight for weight, _ in kinds])
        workload = kind(Maker(draw, size, given.reach * (draw.random() < given.dims)))
        lines.append(json.dumps({"name": f"generated_{given.seed}_{number}", **workload}))
    print('{"workloads": [', ",\n".join(lines), "]}", sep="\n")


if __name__ == "__main__":
    main(KINDS)
