"""Times work that a CUDA graph of PyTorch's cannot capture, from the profiler's trace."""

import statistics
from collections.abc import Callable

import torch

MARKER = "spin_kernel"  # What torch.cuda._sleep launches.
Event = tuple[int, int, str]  # Start and end in nanoseconds, and name.


def spans_ns(events: list[Event], calls: int) -> list[int]:
    """From the first start to the last end of each replay, which stands between two markers."""
    parts: list[list[Event]] = [[]]
    for event in sorted(events):
        if MARKER in event[2]:
            parts.append([])
        else:
            parts[-1].append(event)
    # Counted from the end, since the profiler may miss the start. The first replay is a warm-up.
    replays = parts[-2:1:-2]
    if not replays or min(map(len, replays)) < calls:
        raise RuntimeError(f"incomplete trace: {[len(part) for part in parts]} events a part")
    return [max(end for _, end, _ in replay) - replay[0][0] for replay in replays]


def time_us(replay: Callable[[], object], calls: int, replays: int = 9) -> float:
    """As `peers.time_us`, for a `replay` that makes `calls` calls and waits for them."""
    evict = torch.zeros(64 << 20, device="cuda", dtype=torch.float32)
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(replays + 1):
            evict.amax(), evict.amax()
            torch.cuda._sleep(1000)
            torch.cuda.synchronize()
            replay()
            torch.cuda.synchronize()
            torch.cuda._sleep(1000)
        torch.cuda.synchronize()
    events = [
        (event.start_ns(), event.start_ns() + event.duration_ns(), event.name())
        for event in profile.profiler.kineto_results.events()
        if event.device_type() == torch.autograd.DeviceType.CUDA
    ]
    return round(statistics.median(spans_ns(events, calls)) / 1000 / calls, 2)
