#!/usr/bin/env python3
"""Generates memory-bound programs like those in production, tunes them, and ranks them by their
time over the floor. It needs a GPU."""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

Parts = tuple[dict[str, object], list[str], list[str]]
"""A workload's inputs, lines and outputs."""
ELEMENTS = (1 << 22, 1 << 23, 1 << 24, 1 << 25)
WIDTHS = (64, 96, 128, 197, 384, 768, 1000, 1024, 1280, 2049, 4096, 5120, 14336, 32000)


class Draw:
    """The choices that all kinds of program share."""

    def __init__(self, seed: int) -> None:
        self.pick = random.Random(seed).choice
        self.type = self.pick(["bf16", "bf16", "f16", "f32"])
        self.width = self.pick(WIDTHS)
        self.rows = self.pick(ELEMENTS) // self.width // 64 * 64 + self.pick([0, 0, 0, 5])
        self.matrix = f"{self.type}[{self.rows}, {self.width}]"

    def activation(self, x: str) -> str:
        return self.pick([x, f"relu({x})", f"{x} * sigmoid({x})", f"{x} * 0.125"])

    def normalised(self, x: str, axis: object = -1) -> str:
        along = f"axis={axis}, keepdims=True"
        return self.pick(
            [
                f"{x} * rsqrt(mean({x} * {x}, {along}) + 1e-6)",
                f"({x} - mean({x}, {along})) * rsqrt(var({x}, {along}) + 1e-6)",
                f"softmax({x}, axis={axis})",
                f"{x} / max(abs({x}), {along})",
            ]
        )


def fused_norm(d: Draw) -> Parts:
    inputs: dict[str, object] = {"x": d.matrix, "r": d.matrix, "w": f"{d.type}[{d.width}]"}
    cast = d.pick([d.type, "f8e4m3"])
    lines = [f"h = {d.type}({d.activation('x')} + r)", f"y = {cast}({d.normalised('h')} * w)"]
    return inputs, lines, d.pick([["y"], ["h", "y"]])


def gathered_rows(d: Draw) -> Parts:
    picks = d.pick([1, 2, 4, 8, 20])
    tokens = d.rows // picks
    inputs: dict[str, object] = {
        "table": d.matrix,
        "ids": {"type": f"{d.pick(['i32', 'i64'])}[{tokens}, {picks}]", "values": [0, d.rows - 1]},
    }
    lines = [
        "g = take_along_axis(table[None], ids[:, :, None], axis=1)",
        f"p = {d.pick(['sum', 'mean', 'max'])}(g, axis=1)",
        f"y = {d.type}({d.pick(['p', d.normalised('p')]) if picks == 1 else 'p'})",
    ]
    return inputs, lines, ["y"]


def transposed(d: Draw) -> Parts:
    lines = [f"q = {d.pick([d.type, 'f8e4m3'])}({d.activation('x')})", "t = q.T"]
    lines.append(f"m = max(abs(x), axis={d.pick([None, 1])})")
    return {"x": d.matrix}, lines, d.pick([["t"], ["q", "t"], ["t", "m"], ["q", "t", "m"]])


def channels(d: Draw) -> Parts:
    count, side = d.pick([32, 64, 96, 256]), d.pick([14, 28, 56, 64])
    shape = f"{max(1, d.pick(ELEMENTS) // count // side**2)}, {count}, {side}, {side}"
    program = d.pick(
        [
            f"{d.type}({d.normalised('x', 1)})",
            f"{d.type}(transpose({d.normalised('x', 1)}, (0, 2, 3, 1)))",
            f"{d.type}({d.normalised('x', (2, 3))})",
            f"mean({d.activation('x')}, axis=(2, 3))",
            "var(x, axis=(0, 2, 3))",
            f"{d.type}(max(reshape(x, (-1, {side // 2}, 2, {side // 2}, 2)), axis=(2, 4)))",
        ]
    )
    return {"x": f"{d.type}[{shape}]"}, [f"y = {program}"], ["y"]


def gradient(d: Draw) -> Parts:
    batch, width = d.pick([1, 4, 16]), min(d.width, 5120)
    tensor = f"{d.type}[{batch}, {d.rows // batch}, {width}]"
    lines = [
        f"dx = {d.type}(dy - x * mean(dy * x, axis=-1, keepdims=True))",
        f"dw = sum(dy * x, axis={d.pick([1, (0, 1)])})",
    ]
    return {"x": tensor, "dy": tensor}, lines, ["dx", "dw"]


def block_scales(d: Draw) -> Parts:
    tall, wide = d.pick([(1, 32), (1, 128), (32, 1), (128, 128), (16, 16)])
    rows, width = max(128, d.rows // 128 * 128), max(128, d.width // 128 * 128)
    lines = [
        f"g = reshape({d.activation('x')}, ({rows // tall}, {tall}, {width // wide}, {wide}))",
        "s = maximum(max(abs(g), axis=(1, 3), keepdims=True), 1e-10) / 448",
        "q = reshape(f8e4m3(g / s), x.shape)",
    ]
    return {"x": f"{d.type}[{rows}, {width}]"}, lines, ["s", "q"]


def statistics(d: Draw) -> Parts:
    axis = d.pick([0, 1, None])
    names = ["sum", "max", "argmax", "var", "logsumexp", "norm"]
    lines = [f"z = {d.pick(['x', 'x * w', 'where(w > 0, x, 0)'])}"]
    lines += [f"{name} = {d.pick(names)}(z, axis={axis})" for name in "ab"]
    return {"x": d.matrix, "w": f"f32[{d.width}]"}, lines, d.pick([["a"], ["a", "b"]])


KINDS: list[Callable[[Draw], Parts]] = [
    fused_norm, gathered_rows, transposed, channels, gradient, block_scales, statistics,
]  # fmt: skip


def workload(seed: int) -> dict[str, object]:
    kind = KINDS[seed % len(KINDS)]
    inputs, lines, outputs = kind(Draw(seed))
    name = f"{kind.__name__}_{seed}"
    return {"name": name, "inputs": inputs, "program": lines, "outputs": outputs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--job", type=Path, help="only write the job to this file")
    given = parser.parse_args()
    workloads = [workload(given.seed + i) for i in range(given.count)]
    text = json.dumps({"workloads": workloads})
    if given.job:
        given.job.write_text(text)
        return
    program = given.build.resolve() / "redtune"
    with tempfile.TemporaryDirectory() as folder:
        job, database = Path(folder, "job.json"), Path(folder, "tuned.db")
        job.write_text(text)
        subprocess.run([program, "tune", job, "--db", database], capture_output=True, check=True)
        export = [program, "export", "--db", database, "--format", "json", "-o", "-"]
        table = json.loads(subprocess.run(export, capture_output=True, check=True).stdout)
    timed = [entry for entry in table["entries"] if entry["bucket"] is not None]
    ratios = {
        entry["workload"]: entry["time_us"] / entry["timings"][0]["floor_us"] for entry in timed
    }
    for each in sorted(workloads, key=lambda each: ratios[str(each["name"])]):
        print(f"{ratios[str(each['name'])]:6.2f}x", json.dumps(each))
    near = sum(ratio <= 1.5 for ratio in ratios.values())
    print(
        f"{near} of {len(ratios)} are within 1.5 times the floor; the mean is "
        f"{geometric_mean(ratios.values()):.2f} and the worst {max(ratios.values()):.2f}"
    )


if __name__ == "__main__":
    main()
