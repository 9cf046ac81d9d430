"""Spreads a tuning job over a Ray cluster: the `redtune-ray` command."""

import argparse
import ctypes
import signal
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redtune import command
from redtune._core import InputError, WorkError

RETRIES = 5
SHARDS_FOR_A_WORKER = 3
PR_SET_PDEATHSIG = 1
FILE_FLAGS = ("target", "shapes", "model")
"""Those of `tune` that may name a file, which the workers must then be sent."""


@dataclass
class Order:
    """All that a worker needs, since it shares no files with the head."""

    job: bytes
    database: bytes | None
    flags: list[str]
    files: dict[str, bytes]
    """By the flag that names them."""


def snapshot(database: Path) -> bytes | None:
    """Its committed content. The file alone may hold half of what a killed writer began."""
    if not database.exists():
        return None
    with tempfile.TemporaryDirectory(prefix="redtune-") as folder:
        copy = Path(folder, "copy.db")
        try:
            with closing(sqlite3.connect(database)) as old, closing(sqlite3.connect(copy)) as new:
                old.backup(new)
        except sqlite3.OperationalError as error:
            raise WorkError(f"cannot read {database}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot read {database}: {error}") from error
        return copy.read_bytes()


def tune_shard(order: Order, shard: str) -> tuple[bytes | None, str, Exception | None]:
    """Returns the shard's database, its report, and what went wrong. A failure keeps its trials."""
    prctl = ctypes.CDLL(None).prctl
    with tempfile.TemporaryDirectory(prefix="redtune-") as folder:
        job, database = Path(folder, "job.json"), Path(folder, "shard.db")
        job.write_bytes(order.job)
        if order.database:
            database.write_bytes(order.database)
        flags: list[object] = [*order.flags, "--db", database, "--shard", shard]
        for flag, content in order.files.items():
            Path(folder, flag).write_bytes(content)
            flags += [f"--{flag}", Path(folder, flag)]
        report, error = "", None
        try:
            # If Ray loses this worker, its tuner must not go on holding the GPU.
            report = command.run(
                "tune", job, *flags, before=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            )
        except (InputError, WorkError) as failure:
            kind = ValueError if isinstance(failure, InputError) else RuntimeError
            error = kind(str(failure))
        return snapshot(database), report, error


def tune(ray: Any, order: Order, database: Path, shards: int | None, on_gpus: bool) -> None:
    """Merges each shard as it ends, so that an interrupted job keeps them, and resumes."""
    resource = "GPU" if on_gpus else "CPU"
    workers = int(ray.cluster_resources().get(resource, 0))
    if workers == 0 and shards is None:
        raise InputError(f"the cluster has no {resource}; --target predicts without GPUs")
    shards = shards or SHARDS_FOR_A_WORKER * workers
    task = ray.remote(num_gpus=int(on_gpus), max_retries=RETRIES)(tune_shard)
    shared = ray.put(order)
    waiting = [task.remote(shared, f"{i}/{shards}") for i in range(shards)]
    errors: list[Exception] = []
    while waiting:
        (ended,), waiting = ray.wait(waiting)
        try:
            content, report, error = ray.get(ended)
        except ray.exceptions.RayError as lost:
            content, report, error = None, "", lost
        if content:
            with tempfile.NamedTemporaryFile(suffix=".db") as part:
                Path(part.name).write_bytes(content)
                command.run("merge", part.name, "-o", database)
        news = error if str(error) not in map(str, errors) else None
        errors += [error] if error else []
        print(report, end="", flush=True)
        print(f"[{shards - len(waiting)}/{shards} shards]", news or "", file=sys.stderr)
    if errors:
        kind = InputError if all(isinstance(error, ValueError) for error in errors) else WorkError
        raise kind(f"{len(errors)} of {shards} shards failed; the same command resumes")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="redtune-ray", description=__doc__, epilog="Other flags go to `redtune tune`."
    )
    parser.add_argument("job", type=Path)
    parser.add_argument("--db", type=Path, required=True)
    parser.add_argument("--address", default="auto", help="of the Ray cluster")
    parser.add_argument("--shards", type=int, help="by default three for each GPU")
    for flag in FILE_FLAGS:
        parser.add_argument(f"--{flag}", help="as for `redtune tune`; a file is sent along")
    given, flags = parser.parse_known_args(arguments)
    try:
        import ray  # noqa: PLC0415 - Ray is optional.
    except ImportError:
        parser.error("Ray is missing: pip install 'redtune[ray]'")

    files = {}
    for flag in FILE_FLAGS:
        if (value := getattr(given, flag)) and Path(value).is_file():
            files[flag] = Path(value).read_bytes()
        elif value:
            flags += [f"--{flag}", value]
    try:
        order = Order(given.job.read_bytes(), snapshot(given.db), flags, files)
        if not ray.is_initialized():
            ray.init(address=given.address, log_to_driver=False)
        tune(ray, order, given.db, given.shards, on_gpus=not given.target)
    except (InputError, WorkError, OSError) as error:
        print(f"redtune-ray: {error}", file=sys.stderr)
        return command.BAD_INPUT if isinstance(error, InputError | FileNotFoundError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
