"""Seeded sums and means of many layouts, for `"order": "pytorch"`.

On a machine with a GPU, `python tests/python/order_cases.py` records PyTorch's bits for them.
"""

import hashlib
import json
import math
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from redtune import command

RECORD = Path(__file__).parents[1] / "fixtures/pytorch_bits.json"
COUNT = 300
TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}


@dataclass
class Case:
    seed: int
    function: str
    type: str
    result: str
    shape: list[int]
    strides: list[int]
    offset: int
    axes: list[int]
    keepdims: bool
    dims: list[int]
    """The axes whose extents are dims."""

    @property
    def result_type(self):
        return TYPES[self.result]

    def workload(self):
        extents = [f"D{i}" if i in self.dims else str(n) for i, n in enumerate(self.shape)]
        x = {"type": f"{self.type}[{', '.join(extents)}]", "strides": self.strides}
        call = f"{self.function}(x, axis={tuple(self.axes)}, keepdims={self.keepdims})"
        return {
            "name": f"case{self.seed}",
            "dims": {f"D{i}": [self.shape[i] * 2 // 3, self.shape[i] + 3] for i in self.dims},
            "inputs": {"x": {**x, "offset": self.offset}},
            "program": [f"y = {self.result}({call})"],
            "outputs": ["y"],
            "order": "pytorch",
        }

    def tensor(self, device="cpu"):
        """Magnitudes vary widely, so that another order of summation gives other bits."""
        size = (
            self.offset
            + 1
            + sum((n - 1) * s for n, s in zip(self.shape, self.strides, strict=True))
        )
        data = np.random.RandomState(self.seed)
        values = np.ldexp(data.uniform(-1, 1, size), data.randint(-10, 3, size))
        storage = torch.from_numpy(values).to(TYPES[self.type], copy=True).to(device)
        return storage.as_strided(self.shape, self.strides, self.offset)

    def by_pytorch(self):
        reduce = getattr(torch, self.function)
        return reduce(self.tensor("cuda"), self.axes, self.keepdims, dtype=self.result_type)

    def on_the_cpu_back_end(self, folder):
        """With dims it takes a tuned table's kernel, and otherwise one drawn at random."""
        job = folder / "job.json"
        job.write_text(json.dumps({"workloads": [self.workload()]}))
        x = self.tensor()
        np.save(folder / "x.npy", (x if self.type == "f64" else x.float()).contiguous().numpy())
        schedule = ["--random-schedule", self.seed]
        if self.dims:
            schedule = ["--db", folder / f"{self.seed}.db"]
            command.run("tune", job, *schedule, "--target", "h100", "--trials", 4)
        flags = ["--backend", "cpu", "--target", "h100"]
        command.run("run", job, "--inputs", folder, "--outputs", folder, *schedule, *flags)
        return torch.from_numpy(np.load(folder / "y.npy"))


def digest(result):
    return hashlib.sha256(result.double().cpu().contiguous().numpy().tobytes()).hexdigest()[:12]


def draw_shape(choose):
    """Half of the extents are multiples of 4, on which PyTorch's vectors depend."""
    rank = choose.choice([1, 2, 2, 2, 3, 3, 4])
    shares = [choose.random() ** 2 for _ in range(rank)]
    bits = choose.uniform(6, 21)
    sizes = [round(2 ** (bits * share / sum(shares))) for share in shares]
    return [n if n < 3 or choose.random() < 0.5 else math.ceil(n / 4) * 4 for n in sizes]


def draw_strides(choose, shape):
    order = list(reversed(range(len(shape))))
    if choose.random() < 0.3:
        choose.shuffle(order)
    strides = [0] * len(shape)
    step = choose.choice([1] * 9 + [2])
    for axis in order:
        if choose.random() > 0.05:
            strides[axis] = step
            step = step * shape[axis] + choose.choice([0] * 8 + [1, 2, 4])
    return strides


def draw(seed):
    choose = random.Random(seed)
    shape = draw_shape(choose)
    kind = choose.choice(list(TYPES))
    longest = shape.index(max(shape))
    chances = [0.75 if axis == longest else 0.35 for axis in range(len(shape))]
    return Case(
        seed,
        function=choose.choice(["sum", "sum", "mean"]),
        type=kind,
        # Rounding a result to 16 bits would hide most differences.
        result="f32" if kind != "f64" and choose.random() < 0.8 else kind,
        shape=shape,
        strides=draw_strides(choose, shape),
        offset=choose.choice([0] * 7 + list(range(1, 8))),
        axes=[axis for axis, p in enumerate(chances) if choose.random() < p] or [longest],
        keepdims=choose.random() < 0.3,
        dims=[choose.randrange(len(shape))] if seed % 7 == 0 else [],
    )


if __name__ == "__main__":
    source = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"
    digests = [digest(draw(seed).by_pytorch()) for seed in range(COUNT)]
    RECORD.write_text(json.dumps({"source": source, "digests": digests}, indent=0) + "\n")
