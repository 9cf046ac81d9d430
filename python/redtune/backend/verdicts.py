"""Decides which regions run on redtune's kernels, tuning and timing them as the mode allows."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch

from redtune._core import GraphOp
from redtune.backend import contest
from redtune.backend.nodes import Unsupported
from redtune.backend.options import Options
from redtune.backend.rival import Rival
from redtune.backend.store import Store, Times, op_for
from redtune.backend.workload import Workload

LAUNCH_US = 1.3
"""What one more kernel costs on the GPU, however little it does."""
LEAST_GAIN = 1.01
"""Timings repeat to about this factor."""
MOST_UNTIMED_SPILL = 0.1
"""Of a region's own bytes. Where nothing was timed, a border that costs more is not risked."""


@dataclass
class Verdict:
    why: str | None = None
    """Why the region is not taken, or None if it is."""
    times: Times | None = None
    """Redtune's includes what the region's border costs."""
    is_new: bool = False
    """Whether this process tuned or timed it."""


def _border_us(workload: Workload) -> float:
    gpu = torch.cuda.get_device_properties(workload.device)
    bytes_a_microsecond: float = 2 * gpu.memory_clock_rate / 1000 * gpu.memory_bus_width / 8
    return sum(LAUNCH_US + size / bytes_a_microsecond for size in workload.region.spills.values())


def objection(workload: Workload, times: Times | None) -> str | None:
    """Why Inductor should keep the region, if it should."""
    spills = workload.region.spills
    names = ", ".join(sorted({str(node.target) for node in spills}))
    border = f", counting its border with {names}, which Inductor can fuse" if spills else ""
    if times:
        loses = times.redtune * LEAST_GAIN >= times.inductor
        return f"it is no faster than Inductor's code{border}" if loses else None
    is_risky = sum(spills.values()) > MOST_UNTIMED_SPILL * workload.argument_bytes()
    return f"it was not timed, and may be slower{border}" if is_risky else None


class _Judge:
    """For the regions of one graph on one device."""

    def __init__(self, options: Options, workloads: Sequence[Workload], competes: bool) -> None:
        self._options = options
        self._device = workloads[0].device
        self._competes = competes and options.mode != "predict"
        self._store = Store(options, self._device)
        self._distinct = list({each.name: each for each in workloads}.values())
        self._failures: dict[str, str] = {}
        self._new: set[str] = set()

    def prepare(self) -> None:
        if self._device.type == "cpu" and self._options.mode != "predict":
            why = 'its tensors are on the CPU, where redtune runs only with "mode": "predict"'
            self._failures = {each.name: why for each in self._distinct}
            return
        self._store.read()
        if self._options.mode == "lookup":
            if not self._options.db.exists() and not self._options.record:
                warnings.warn(f"redtune: {self._options.db} does not exist", stacklevel=1)
        elif lacking := list(filter(self._lacks_something, self._distinct)):
            self._complete(lacking)

    def verdict(self, workload: Workload) -> Verdict:
        held, is_new = self._store.find(workload), workload.name in self._new
        if workload.name in self._failures or held is None:
            lacking = f"{self._options.db} does not hold it"
            return Verdict(why=self._failures.get(workload.name, lacking), is_new=is_new)
        times, why = held.times, None
        if self._competes:
            times = times and Times(times.redtune + _border_us(workload), times.inductor)
            why = objection(workload, times) if held.covers else "it was tuned for smaller sizes"
        return Verdict(why, times, is_new)

    def _lacks_something(self, workload: Workload) -> bool:
        held = self._store.find(workload)
        is_untimed = self._competes and not (held and held.times)
        return is_untimed or not self._store.holds_enough(workload)

    def _complete(self, workloads: list[Workload]) -> None:
        """Inductor compiles its side of each contest on the host while the tuner has the GPU."""
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
            torch.cuda.empty_cache()
        with ThreadPoolExecutor(1) as background:
            tuning = background.submit(self._tune, workloads)
            rivals = {w: rival for w in workloads if self._competes and (rival := self._rival(w))}
        tuning.result()
        with self._store.locked():
            entered = [each for each in rivals if each.name not in self._failures]
            # Every time that is stored changes the file, so all ops are loaded first.
            ops = {w: op_for(w, self._options) for w in entered if self._lacks_something(w)}
            for workload, op in ops.items():
                self._time(workload, op, rivals[workload])

    def _tune(self, workloads: list[Workload]) -> None:
        with self._store.locked():
            untuned = [each for each in workloads if not self._store.holds_enough(each)]
            self._new |= {each.name for each in untuned}
            for name, why in self._store.tune(untuned).items():
                warnings.warn(f"redtune: tuning {name} failed: {why}", stacklevel=1)
                self._failures[name] = f"tuning it failed: {why}"

    def _rival(self, workload: Workload) -> Rival | None:
        try:
            return Rival(workload)
        except torch._inductor.exc.InductorError as error:
            cause = str(error.inner_exception).partition("\n")[0]
            self._failures[workload.name] = f"Inductor cannot compile it alone: {cause}"
            return None

    def _time(self, workload: Workload, op: GraphOp, rival: Rival) -> None:
        self._new.add(workload.name)
        try:
            self._store.note(workload, contest.hold_contest(workload, op, rival))
        except Unsupported as why:
            self._failures[workload.name] = str(why)
        except torch.OutOfMemoryError:
            self._failures[workload.name] = "the GPU has too little free memory to time it"
        torch.cuda.empty_cache()


def judge(
    workloads: Sequence[Workload], options: Options, competes: bool = True
) -> dict[Workload, Verdict]:
    """Without `competes`, there is no Inductor to fall back on, and so nothing to time against."""
    by_device: dict[torch.device, list[Workload]] = defaultdict(list)
    for workload in workloads:
        by_device[workload.device].append(workload)
    verdicts: dict[Workload, Verdict] = {}
    for of_device in by_device.values():
        referee = _Judge(options, of_device, competes)
        referee.prepare()
        verdicts |= {each: referee.verdict(each) for each in of_device}
    return verdicts
