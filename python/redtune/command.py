"""The `redtune` executable that the package carries."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from redtune._core import InputError, WorkError

PREFIX = Path(__file__).parent
"""Holds `bin`, `include`, `lib` and `share`, as the prefix of a CMake installation does."""
PROGRAM = PREFIX / "bin" / "redtune"
NVRTC_FOLDERS = ("nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib")
"""Where pip puts NVRTC 13 and 12."""
BAD_INPUT = 2
CPU_TARGET = "h100"
"""The GPU whose schedules the CPU back end runs."""


def environment() -> dict[str, str]:
    """This process's environment, with pip's NVRTCs among those that the command chooses from."""
    folders = (Path(root, each).absolute() for root in sys.path if root for each in NVRTC_FOLDERS)
    search = [os.environ.get("REDTUNE_NVRTC_PATH"), *(str(f) for f in folders if f.is_dir())]
    return dict(os.environ) | {"REDTUNE_NVRTC_PATH": os.pathsep.join(filter(None, search))}


def device_flags(gpu: int | None) -> list[str]:
    """Those that make `tune` work for the GPU of that number, or with None for the CPU back end."""
    return ["--target", CPU_TARGET] if gpu is None else ["--devices", str(gpu)]


def run(*arguments: object, before: Callable[[], object] | None = None) -> str:
    """Runs one command and returns its output. `before` is called in the child."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        env=environment(),
        capture_output=True,
        text=True,
        preexec_fn=before,
        check=False,
    )
    if done.returncode != 0:
        error = InputError if done.returncode == BAD_INPUT else WorkError
        raise error(done.stderr.strip() or f"redtune ended with status {done.returncode}")
    return done.stdout


def follow(*arguments: object) -> Iterator[str]:
    """Runs one command, and yields the lines of its progress and errors as they come."""
    with subprocess.Popen(
        [PROGRAM, *map(str, arguments)],
        env=environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        yield from map(str.strip, child.stderr or ())


def main() -> NoReturn:
    os.execve(PROGRAM, [str(PROGRAM), *sys.argv[1:]], environment())
