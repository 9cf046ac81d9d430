"""What the command asks of a worker. It imports no PyTorch, which takes seconds."""

import importlib
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Request:
    jobs: list[Path]
    peers: list[str]
    site: Path
    only: str


def serve(request: Request, begun: list[Row], pipe: Connection) -> None:
    """The entry point of a worker's process."""
    importlib.import_module(".worker", __package__).work(request, begun, pipe)
