"""Times specialist libraries on jobs, and appends a line of JSON for each route. See README.md."""

import argparse
import json
import multiprocessing
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from score import SPECIALISTS

from .request import Request, Row, serve

COMPILE_LIMIT_S = 300
CRASHES_ALLOWED = 3  # For each peer: a new worker costs seconds.


def messages(request: Request, begun: list[Row], limit_s: float) -> Iterator[tuple[str, Row]]:
    """What one worker sends, up to its "done" or "failed"."""
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    worker = context.Process(target=serve, args=(request, begun, writer))
    worker.start()
    writer.close()
    kind = "end"
    try:
        while kind in ("begin", "end"):
            if reader.poll(limit_s if kind == "begin" else COMPILE_LIMIT_S):
                kind, row = reader.recv()
            else:
                kind, row = "failed", {"error": "ran out of time"}
            yield kind, row
    except EOFError:
        yield "failed", {"error": "the worker crashed"}
    finally:
        worker.kill()
        worker.join()


def supervise(request: Request, limit_s: float) -> Iterator[Row]:
    """The rows of a request. After a route that ruins its worker, a new one takes the rest."""
    begun: list[Row] = []
    crashes: Counter[str] = Counter()
    while request.peers:
        running: Row = {}
        for kind, row in messages(request, begun, limit_s):
            if kind == "begin":
                begun.append(running := row)
            elif kind == "end":
                running = {}
                yield row
            elif kind == "failed":
                yield running | row
        if not running:
            return
        crashes[peer := running["peer"]] += 1
        if crashes[peer] == CRASHES_ALLOWED:
            request = replace(request, peers=[other for other in request.peers if other != peer])
            yield {"peer": peer, "error": f"given up after {CRASHES_ALLOWED} crashes"}


def describe(row: Row) -> str:
    head = f"{row.get('name', ''):40} {row.get('peer', ''):10} {row.get('route', ''):18}"
    if "error" in row:
        return f"{head} FAILED: {row['error'][:300]}"
    notes = " WRONG" * (not row["correct"]) + " (selection only)" * (not row["whole"])
    return f"{head} {row['us']:8.2f} us{notes}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="specialists", description=__doc__)
    parser.add_argument("jobs", type=Path, nargs="+")
    parser.add_argument("--site", type=Path, required=True, help="the folder that prepare built")
    parser.add_argument("--out", type=Path, required=True, help="JSON Lines, appended to")
    parser.add_argument("--peers", default=",".join(SPECIALISTS), help="comma-separated")
    parser.add_argument("--only", default="", help="regular expression on workload names")
    parser.add_argument("--limit", type=float, default=45, help="seconds for each route")
    args = parser.parse_args()
    chosen = args.peers.split(",")
    if unknown := set(chosen) - set(SPECIALISTS):
        parser.error(f"no such peer: {', '.join(sorted(unknown))}")
    began, failed = time.monotonic(), 0
    # JAX is timed by the profiler, which would slow the launches of others in its process.
    for group in ([p for p in chosen if p != "jax"], [p for p in chosen if p == "jax"]):
        for row in supervise(Request(args.jobs, group, args.site.resolve(), args.only), args.limit):
            with args.out.open("a") as out:
                print(json.dumps(row), file=out)
            print(describe(row), flush=True)
            failed += not row.get("correct")
    print(f"{failed} failed or wrong, in {time.monotonic() - began:.0f} s")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
