"""Swaps redtune's ops into a transformer block, checks the outputs, and times both ways.

redtune import configs/tables/h100.json --db h100.db     # Or tune configs/llama.json.
python examples/transformer.py h100.db
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

import redtune

WIDTH, HEADS, HIDDEN, TOKENS, EPS = 4096, 32, 4096, 64, 1e-6
Call = Callable[..., Any]


def add_rmsnorm(x: Any, residual: Any, w: Any, eps: float) -> tuple[Any, Any]:
    h = x + residual
    return h, F.rms_norm(h, [WIDTH], w, eps)


def rmsnorm(x: Any, w: Any, eps: float) -> Any:
    return F.rms_norm(x, [WIDTH], w, eps)


def make_block(norm: Call, add_norm: Call) -> Call:
    torch.manual_seed(0)

    def weights(*shape: int) -> Any:
        return (torch.randn(shape, device="cuda") * shape[-1] ** -0.5).bfloat16()

    qkv, out = weights(3 * WIDTH, WIDTH), weights(WIDTH, WIDTH)
    up, down = weights(2 * HIDDEN, WIDTH), weights(WIDTH, HIDDEN)
    first, second = 1 + weights(WIDTH), 1 + weights(WIDTH)

    def block(x: Any) -> Any:
        heads = F.linear(norm(x, first, EPS), qkv).view(1, -1, 3, HEADS, WIDTH // HEADS)
        attended = F.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4), is_causal=True)
        h, y = add_norm(F.linear(attended.transpose(1, 2).reshape(-1, WIDTH), out), x, second, EPS)
        gate, value = F.linear(y, up).chunk(2, dim=-1)
        return h + F.linear(F.silu(gate) * value, down)

    return block


def in_a_graph(block: Call, x: Any) -> Call:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = block(x)

    def replay(_: Any) -> Any:
        graph.replay()
        return y

    return replay


def microseconds(call: Callable[[], Any], wait: bool, calls: int = 100) -> float:
    """The median time of a call: until the GPU has finished, or without `wait` on the host."""
    samples = []
    for _ in range(21):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if wait:
            torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(samples)


@torch.no_grad()
def main(database: str) -> None:
    table = redtune.open(database)
    ops = table["llama_rmsnorm"], table["llama_add_rmsnorm"]
    x = torch.randn(TOKENS, WIDTH, device="cuda").bfloat16()
    theirs, ours = make_block(rmsnorm, add_rmsnorm), make_block(*ops)
    traceable = make_block(*(op.as_torch_op() for op in ops))
    expected = theirs(x)

    for name, block, to_compile in ("PyTorch", theirs, theirs), ("redtune", ours, traceable):
        compiled = torch.compile(to_compile, fullgraph=True)
        for warm_up in block, compiled:
            warm_up(x)
        ways = {"eager": block, "graph": in_a_graph(block, x)}
        ways |= {"compiled": compiled, "compiled, graph": in_a_graph(compiled, x)}
        for way, run in ways.items():
            torch.testing.assert_close(run(x), expected, rtol=0.02, atol=0.05)
            print(f"{name} {way}: {microseconds(lambda run=run: run(x), True, 20):.1f} us, right")

    w, token = x[0], table["llama_greedy_token"]
    logits = torch.randn(8, 128256, device="cuda").bfloat16()
    calls = {
        "torch.sum": lambda: torch.sum(x, dim=-1),
        "redtune rmsnorm": lambda: ops[0](x, w, EPS),
        "torch.sum of logits": lambda: torch.sum(logits, dim=-1),
        "redtune greedy token": lambda: token(logits),
    }
    for name, call in calls.items():
        print(f"{name}: {microseconds(call, False):.2f} us on the host")


if __name__ == "__main__":
    main(sys.argv[1])
