"""Checks and times routes, in a process that __main__.py replaces if a library ruins it."""

import importlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import peers
import torch

from .operations import Workload
from .request import Request, Row
from .route import Arguments, Library, Reference, Route


@contextmanager
def poisoned_allocations() -> Iterator[None]:
    """Makes `torch.empty` fill its memory, which may hold the right result of an earlier route."""
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(False)


def make_data(workload: Workload) -> tuple[list[Arguments], Reference]:
    sets = peers.input_sets(workload)
    outputs = peers.as_tuple(peers.torch_function(workload)(*sets[0]))
    return sets, Reference(sets[0], outputs, workload["meta"].get("may_differ", 0))


def measure(route: Route, sets: list[Arguments], reference: Reference) -> Row:
    """Raises if the process may be unfit for more: after a CUDA error, or a failed capture."""
    try:
        adapted = [route.adapt(*inputs) for inputs in sets]
        with poisoned_allocations():
            result = route.first_result(adapted)
        torch.cuda.synchronize()
        correct = route.check(result, reference)
    except Exception as error:
        torch.cuda.synchronize()
        if "CUDA error" in str(error):
            raise
        return {"error": repr(error)}
    return {"us": route.time_us(adapted), "correct": correct, "whole": route.whole}


def load(peer: str, request: Request, workloads: list[Workload]) -> Library:
    library: Library = importlib.import_module(f".libraries.{peer}", __package__).Peer(request.site)
    library.compile(workloads)
    return library


def routes_of(
    libraries: dict[str, Library], workload: Workload, pipe: Connection
) -> Iterator[tuple[Row, Route]]:
    for peer, library in libraries.items():
        row = {"name": workload["label"], "peer": peer}
        try:
            for route in library.routes(workload):
                yield row | {"route": route.name}, route
        except Exception as error:
            pipe.send(("end", row | {"error": repr(error)}))


def run(request: Request, begun: list[Row], pipe: Connection) -> None:
    workloads = [w for w in peers.shapes_of(request.jobs) if re.search(request.only, w["label"])]
    if begun:
        workloads = workloads[[w["label"] for w in workloads].index(begun[-1]["name"]) :]
    device, libraries = torch.cuda.get_device_name(), {}
    for peer in request.peers:
        try:
            libraries[peer] = load(peer, request, workloads)
        except Exception as error:
            pipe.send(("end", {"peer": peer, "error": repr(error)}))
    for workload in workloads:
        routes = [pair for pair in routes_of(libraries, workload, pipe) if pair[0] not in begun]
        data = None
        for row, route in routes:
            pipe.send(("begin", row))
            data = data or make_data(workload)
            pipe.send(("end", row | measure(route, *data) | {"device": device}))


def work(request: Request, begun: list[Row], pipe: Connection) -> None:
    """Runs the routes after those in `begun`, and sends the messages that `supervise` reads."""
    sys.path.insert(0, str(request.site))
    try:
        run(request, begun, pipe)
        pipe.send(("done", {}))
    except Exception as error:
        pipe.send(("failed", {"error": repr(error)}))
    os._exit(0)  # Tearing down a lost context can hang.
