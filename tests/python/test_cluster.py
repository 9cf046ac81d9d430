import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

import redtune
from redtune import cluster, command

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


KILLED_WRITER = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.executescript("CREATE TABLE t(n, filler); PRAGMA cache_size = 1")
database.executemany("INSERT INTO t VALUES (1, zeroblob(2000))", [()] * 200)
database.commit()
database.execute("UPDATE t SET n = 2")
os._exit(0)
"""


def test_workers_get_nothing_of_a_killed_transaction(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "a.db"], check=True)
    assert (tmp_path / "a.db-journal").exists()
    (tmp_path / "sent.db").write_bytes(cluster.snapshot(tmp_path / "a.db"))
    with contextlib.closing(sqlite3.connect(tmp_path / "sent.db")) as sent:
        assert sent.execute("SELECT count(*), max(n) FROM t").fetchone() == (200, 1)


def test_a_file_that_is_no_database_is_bad_input(job, capsys):
    assert cluster.main([str(job), "--db", str(job), *FLAGS]) == command.BAD_INPUT
    assert "not a database" in capsys.readouterr().err


def test_a_bad_workload_costs_its_shard_nothing_else(job, tmp_path):
    good = next(w for w in json.loads(job.read_text())["workloads"] if w["name"] == "split")
    bad = good | {"name": "bad", "dims": {"M": [1, 8]}, "program": ["y = x[:M][9]"]}
    (tmp_path / "job.json").write_text(json.dumps({"workloads": [bad, good]}))
    arguments = [tmp_path / "job.json", "--db", tmp_path / "a.db", "--shards", "1", *FLAGS]
    ray = subprocess.run(
        [sys.executable, "-c", DRIVER, *arguments], env=os.environ | QUIET, check=False
    )
    assert ray.returncode == command.BAD_INPUT
    assert list(redtune.open(tmp_path / "a.db", "cpu")) == [good["name"]]
