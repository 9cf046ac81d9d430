import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import redtune
from redtune import command

pytest.importorskip("ray")

# One node, reachable over loopback alone, that reports nothing.
DRIVER = """
import sys, ray
from redtune import cluster
ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1",
         object_store_memory=10**8)
sys.exit(cluster.main(sys.argv[1:]))
"""
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
FLAGS = ["--target", "h100", "--trials", "8"]


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def busy_worker(driver):
    """One of this driver's Ray workers that is running a tuner."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if b"--shard\0" not in path.read_bytes():
                continue
            ancestor = worker = parent_of(path.parent.name)
            while ancestor not in (0, driver):
                ancestor = parent_of(ancestor)
            if ancestor == driver != worker:
                return worker
    return None


def export(database):
    return command.run("export", "--db", database, "--format", "json", "-o", "-")


def test_a_cluster_that_loses_a_worker_finds_the_winners_of_one_process(job, tmp_path):
    arguments = [job, "--db", tmp_path / "cluster.db", "--shards", "3", *FLAGS]
    with subprocess.Popen(
        [sys.executable, "-c", DRIVER, *arguments], env=os.environ | QUIET
    ) as ray:
        while (worker := busy_worker(ray.pid)) is None:
            assert ray.poll() is None
            time.sleep(0.05)
        time.sleep(0.3)
        os.kill(worker, signal.SIGKILL)
    assert ray.returncode == 0
    command.run("tune", job, "--db", tmp_path / "alone.db", *FLAGS)
    assert export(tmp_path / "cluster.db") == export(tmp_path / "alone.db")


def test_a_bad_workload_costs_its_shard_nothing_else(job, tmp_path):
    good = json.loads(job.read_text())["workloads"][-1]
    bad = good | {"name": "bad", "dims": {"M": [1, 8]}, "program": ["y = x[:M][9]"]}
    (tmp_path / "job.json").write_text(json.dumps({"workloads": [bad, good]}))
    arguments = [tmp_path / "job.json", "--db", tmp_path / "a.db", "--shards", "1", *FLAGS]
    ray = subprocess.run(
        [sys.executable, "-c", DRIVER, *arguments], env=os.environ | QUIET, check=False
    )
    assert ray.returncode == command.BAD_INPUT
    assert list(redtune.open(tmp_path / "a.db", "cpu")) == [good["name"]]
