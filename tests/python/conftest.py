import json

import pytest

import redtune
from redtune import command

NORM = "y = h * rsqrt(mean(h * h, axis=-1, keepdims=True) + eps) * w"
WORKLOADS = [
    {
        "name": "rmsnorm",
        "dims": {"M": [1, 64]},
        "inputs": {"h": "f32[M, 64]", "w": "f32[64]", "eps": "f32"},
        "program": [NORM],
        "outputs": ["y"],
    },
    {
        "name": "add in place",
        "dims": {"M": [1, 64]},
        "inputs": {"x": "f32[M, 64]", "res": "f32[M, 64]"},
        "program": ["h = x + res", "i = argmax(h, axis=1)"],
        "outputs": ["h", "i"],
        "in_place": {"h": "res"},
    },
    {
        "name": "prefix",
        "dims": {"LD": [8, 64], "K": [1, 8]},
        "inputs": {"x": {"type": "i32[3, 8]", "strides": ["LD", 1]}, "k": "i8"},
        "program": ["y = sum(x[:, :K], axis=0) * k"],
        "outputs": ["y"],
    },
    {"name": "split", "inputs": {"x": "f32[2**18]"}, "program": ["y = sum(x)"], "outputs": ["y"]},
]


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job.json"
    path.write_text(json.dumps({"workloads": WORKLOADS}))
    return path


@pytest.fixture(scope="session")
def database(job):
    command.run("tune", job, "--db", job.with_suffix(".db"), "--target", "h100", "--trials", 2)
    return job.with_suffix(".db")


@pytest.fixture(scope="session")
def table(database):
    return redtune.open(database, "cpu")
