#!/usr/bin/env python3
"""Prints the memory of one long search as its trials grow: memory.py BUILD [TRIALS [FLAG...]]"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKLOAD = {
    "name": "sum",
    "inputs": {"x": "f32[512, 16384]"},
    "program": ["y = sum(x, axis=1)"],
    "outputs": ["y"],
}
ROWS = 10


def resident_mb(process: int | str) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def workers_mb(process: int) -> float:
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return sum(resident_mb(child) for each in lists for child in each.read_text().split())


def gpu_mb() -> str:
    if not shutil.which("nvidia-smi"):
        return "-"
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return subprocess.check_output(query, text=True).strip()


def trials_in(database: Path) -> int:
    try:
        with contextlib.closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as sql:
            return int(sql.execute("SELECT count(*) FROM trials").fetchone()[0])
    except sqlite3.OperationalError:  # It has not been created yet.
        return 0


def main(build: Path, trials: int, flags: list[str], folder: Path) -> int:
    job, database = folder / "job.json", folder / "memory.db"
    job.write_text(json.dumps({"workloads": [WORKLOAD]}))
    # The search gets a margin, so that it is still running when the last row is taken.
    limit = str(trials + trials // 50)
    tune = subprocess.Popen(
        [build / "redtune", "tune", job, "--db", database, "--trials", limit, *flags]
    )
    print("trials,tune_mb,workers_mb,gpu_mb", flush=True)
    row = 1
    while tune.poll() is None:
        if row <= ROWS and (done := trials_in(database)) >= row * trials // ROWS:
            print(
                f"{done},{resident_mb(tune.pid):.1f},{workers_mb(tune.pid):.1f},{gpu_mb()}",
                flush=True,
            )
            row += 1
        time.sleep(0.5)
    return tune.returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        count = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000
        sys.exit(main(Path(sys.argv[1]).resolve(), count, sys.argv[3:], Path(scratch)))
