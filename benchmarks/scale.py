#!/usr/bin/env python3
"""Prints the time and memory of reading and merging databases with many trials: scale.py BUILD"""

import ctypes
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

JOB = Path(__file__).resolve().parent.parent / "configs" / "quickstart.json"
GROW = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
INSERT INTO trials SELECT study, created_us + n, nonce, domain, point, config, source, status,
  message, time_us FROM numbers, (SELECT * FROM trials LIMIT 1)
"""


def cost_of(*command: object) -> str:
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return f"{time.perf_counter() - start:.3f} s, {usage.ru_maxrss / 1024:.0f} MB"


def opening(library: ctypes.CDLL, database: Path) -> str:
    table, start = ctypes.c_void_p(), time.perf_counter()
    if library.redtune_open_target(bytes(database), b"h100", ctypes.byref(table)) != 0:
        sys.exit("redtune_open_target failed")
    library.redtune_close(table)
    return f"{time.perf_counter() - start:.4f} s"


def main(build: Path, folder: Path) -> None:
    redtune, library = build / "redtune", ctypes.CDLL(str(build.resolve() / "libredtune.so"))
    cost_of(redtune, "tune", JOB, "--db", folder / "small.db", "--target", "h100", "--trials", 2)
    for trials in 100_000, 1_000_000:
        database = Path(shutil.copy(folder / "small.db", folder / f"{trials}.db"))
        with sqlite3.connect(database) as sql:
            sql.execute(GROW, [trials])
        export = "export", "--db", database, "--format", "json", "-o", "-"
        print(f"{trials} trials")
        print("  query", cost_of(redtune, "query", "softmax", "--db", database))
        print("  export", cost_of(redtune, *export))
        print("  merge", cost_of(redtune, "merge", database, "-o", folder / f"merged{trials}.db"))
        print("  redtune_open_target", opening(library, database))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
