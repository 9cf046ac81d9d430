import json
import os
from pathlib import Path

import pytest

import redtune
from redtune import command

# The commands keep cubins in the build folder, and not in the user's home.
os.environ.setdefault("REDTUNE_CACHE", str(command.PROGRAM.resolve().with_name("cubins")))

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
    {
        "name": "flip",
        "inputs": {"x": "f32[512, 8]", "r": "f32[512, 8]"},
        "program": ["y = x[::-1] + r"],
        "outputs": ["y"],
        "in_place": {"y": "r"},
    },
    {
        "name": "accumulate",
        "inputs": {"x": "f32[4096]", "r": "f32[4096]", "twice": "bool"},
        "program": ["y = where(twice, 2 * x, x) + r"],
        "outputs": ["y"],
        "in_place": {"y": "r"},
    },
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


@pytest.fixture(scope="session")
def clustered(tmp_path_factory):
    """Ready kernels. `llama_greedy_token` wants a cluster of 16 at M=1, and its general one none.

    Every kernel of `llama_log_softmax_invariant` has clusters.
    """
    folder = tmp_path_factory.mktemp("clustered")
    ready = json.loads((Path(__file__).parents[2] / "configs/tables/h100.json").read_text())
    names = ("llama_greedy_token", "llama_log_softmax_invariant")
    ready["workloads"] = [each for each in ready["workloads"] if each["name"] in names]
    ready["entries"] = [each for each in ready["entries"] if each["workload"] in names]
    (folder / "table.json").write_text(json.dumps(ready))
    command.run("import", folder / "table.json", "--db", folder / "a.db")
    return folder / "a.db"


@pytest.fixture
def no_compiling(monkeypatch):
    """For cubins that never run: the stand-in for NVRTC saves compiling them."""
    stand_in = command.PROGRAM.resolve().with_name("stand_in") / "libnvrtc.so.1"
    if stand_in.exists():
        monkeypatch.setenv("REDTUNE_NVRTC", str(stand_in))
        monkeypatch.setenv("STAND_IN_NEW_NVRTC", "1")


@pytest.fixture
def compiler(tmp_path, request):
    from torch_rig import Compiler, torch  # noqa: PLC0415 - PyTorch is optional.

    if not torch.cuda.is_available():
        request.getfixturevalue("no_compiling")
    torch.manual_seed(0)
    torch.compiler.reset()
    # Probing for vector units, and precompiling their headers, takes longer than all the tests.
    quick = {"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}
    with torch._inductor.config.patch(quick):
        yield Compiler(tmp_path)


@pytest.fixture(scope="session")
def cooperative(tmp_path_factory):
    """`scale` divides 2**20 numbers by their maximum, across a barrier of the whole grid."""
    folder = tmp_path_factory.mktemp("cooperative")
    scale = {"inputs": {"x": "f32[1048576]"}, "program": ["y = x / max(x)"], "outputs": ["y"]}
    (folder / "job.json").write_text(json.dumps({"workloads": [{"name": "scale", **scale}]}))
    first = ["--db", folder / "first.db"]
    command.run("tune", folder / "job.json", "--target", "h100", "--trials", "1", *first)
    command.run("export", "--format", "json", "-o", folder / "table.json", *first)
    table = json.loads((folder / "table.json").read_text())
    table["entries"][0]["config"] = {"fuse": "rows", "grid_combine": "grid", "tree_reduce_num": 256}
    (folder / "table.json").write_text(json.dumps(table))
    command.run("import", folder / "table.json", "--db", folder / "a.db")
    return folder / "a.db"
