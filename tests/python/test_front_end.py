"""The reference evaluates the same parsed program as the kernels, so it cannot see a misreading.

These tests compare with the libraries whose spellings the language borrows.
"""

import json
import math

import numpy as np
import pytest
import torch

from redtune import command

RANDOM = np.random.default_rng(0)
ARRAYS = {
    "x": RANDOM.standard_normal((4, 6), "f4"),
    "w": RANDOM.standard_normal(6, "f4"),
    "m": RANDOM.random((4, 6)) < 0.4,
    "k": RANDOM.integers(-6, 6, (4, 6), "i8"),
}
TYPES = {"x": "f32[4, N]", "w": "f32[N]", "m": "bool[4, N]", "k": "i64[4, N]"}
NUMPY = [
    "-x ** 2 + 2 ** -1 * w",
    "k // 4 + k % -4 * (k > 0)",
    "x % 0.75 - x // 0.75",
    "~m & (x > 0) | (k == 1)",
    "np.where(m, x, -np.inf).max(1)",
    "x.max(1)[0]",
    "x[1:, ::-2] + x[-2:0:-1, None, -1].sum()",
    "x[:, 1:-1][:, -3:][:, 5:].sum(1) + x[:, 4:1:-1][:, 1:].prod(1)",
    "x[:, : N // 2] * x[:, N // 2 :] - x[:, :1]",
    "x.T.reshape(2, -1, 2).transpose((2, 0, 1)).sum((0, 2), keepdims=True)",
    "np.var(x, 0) + x.std(0, ddof=1)",
    "np.linalg.norm(x, 3, 1) + np.linalg.norm(w, -np.inf)",
    "np.take_along_axis(x, k, 1)",
    "np.argmin(x) + np.arange(7, -3, -3)",
    "np.clip(x, None, 0.5).mean(-1) * math.sqrt(2) * np.pi",
    "m.any(0) != np.all(k > -6, 0)",
]
PYTORCH = [
    "x.where(m, 0.5)",
    "x.where(other=w, condition=m)",
    "torch.where(m, input=x, other=w)",
    "x - x.max(-1, keepdim=True)[0]",
    "x.min(1, keepdim=True)[1]",
    "x.max(dim=-1).values + torch.min(x, 1)[0]",
    "x.min(0).indices + torch.max(x, dim=0)[-1]",
    "torch.var(x, 1) + torch.std(x, dim=1, correction=0)",
    "x.norm(1, 0) + torch.linalg.vector_norm(x, 3, dim=(0, 1))",
    "torch.sum(x, 0, True) + x.amax((0, 1))",
    "F.softmax(x, dim=0) + x.log_softmax(-1) + torch.logsumexp(x, 0)",
    "torch.relu(x).clamp(max=1).permute(1, 0)",
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """All lines run as one program, which is compiled once."""
    folder = tmp_path_factory.mktemp("lines")
    names = {line: f"y{i}" for i, line in enumerate(NUMPY + PYTORCH)}
    workload = {
        "name": "lines",
        "dims": {"N": [2, 8]},
        "inputs": TYPES,
        "program": [f"{name} = {line}" for line, name in names.items()],
        "outputs": list(names.values()),
    }
    (folder / "job.json").write_text(json.dumps({"workloads": [workload]}))
    for name, array in ARRAYS.items():
        np.save(folder / name, array)
    places = ["--inputs", folder, "--outputs", folder]
    command.run("run", folder / "job.json", "--backend", "cpu", *places)
    return {line: np.load(folder / f"{name}.npy") for line, name in names.items()}


@pytest.mark.parametrize("line", NUMPY + PYTORCH)
def test_a_line_means_what_its_library_computes(line, results):
    tensors = ARRAYS if line in NUMPY else {k: torch.from_numpy(v) for k, v in ARRAYS.items()}
    modules = {"np": np, "torch": torch, "F": torch.nn.functional, "math": math, "N": 6}
    expected = np.asarray(eval(line, modules | tensors))
    np.testing.assert_allclose(results[line], expected, rtol=1e-5, atol=1e-6, strict=True)
