#!/usr/bin/env python3
"""Prints a job of generated top-k, scans, runs, block formats and sums in PyTorch's order."""

from workloads import KEPT, SIZES, Kinds, Maker, Workload, main


def top(m: Maker, width: tuple[int, int], ranks: tuple[int, int]) -> Workload:
    k = m.between(*ranks)
    m.size = max(m.size, 8 * width[0])
    x, best = m.tensor(*m.shape(width, only_rows_vary=True)), f"v, i = topk(x, {k})"
    scored = f"v, i = topk(sigmoid(x) * 2, {k})", f"y = v / sum(v, axis=1, {KEPT})"
    drawn = f"y = take_along_axis(i, argmax(cumsum(softmax(v), axis=1) > 0.5, axis=1, {KEPT}), 1)"
    choices = [
        m.finish({"x": x}, best, outputs="v i"),
        m.finish({"x": x}, f"v, i = topk(x, {k}, largest=False)", outputs="v i"),
        m.finish({"x": x}, best, "y = softmax(v)", "j = i32(i)", outputs="y j"),
        m.finish({"x": x}, best, f"y = v - logsumexp(x, axis=1, {KEPT})", outputs="y i"),
        m.finish({"x": x}, *scored, outputs="y i"),
        m.finish({"x": x}, best, drawn),
    ]
    return m.draw.choice(choices)


def scan(m: Maker, axis: int, *limits: tuple[float, float]) -> Workload:
    x, along = m.tensor(*m.shape(*limits)), f"axis={axis}"
    choices = [
        f"CAST(cumsum(x, {along}))",
        f"CAST(cumsum(x, {along}))",
        f"CAST(cumsum(x * x, {along}) - x * x)",
        f"CAST(cumprod(1 + x / 4096, {along}))",
        f"cumsum(i32(x > 0), {along})",
        f"CAST(cumsum(softmax(x, {along}), {along}))",
        f"sum(cumsum(softmax(x, {along}), {along}) < 0.7, {along})",
    ]
    return m.finish({"x": x}, f"y = {m.draw.choice(choices)}")


def runs(m: Maker) -> Workload:
    width = m.draw.choice([1, m.between(2, 32), m.between(32, 256), m.between(256, 2048)])
    rows = max(64, int(m.size) // SIZES[m.type] // width)
    count = max(2, rows // m.between(4, 1000))
    skew = m.draw.choice([0.5, 1, 1, 2])
    offsets = {"type": f"i64[{count + 1}]", "offsets_to": rows, "skew": skew}
    inputs = {"x": m.tensor(str(rows), str(width)), "o": offsets}
    picks = {"ids": {"type": f"i32[{rows}]", "values": [0, rows - 1]}}
    name, by = m.draw.choice(["sum", "sum", "mean", "max"]), "axis=0, offsets=o"
    softmax = f"e = exp(x - max(x, {by}, {KEPT}))", f"y = CAST(e / sum(e, {by}, {KEPT}))"
    choices = [
        m.finish(inputs, f"y = CAST({name}(x, {by}))"),
        m.finish(inputs, f"y = CAST({name}(x, {by}))"),
        m.finish(inputs | picks, f"y = CAST({name}(take(x, ids, axis=0), {by}))"),
        m.finish(inputs, f"y = CAST(x - mean(x, {by}, {KEPT}))"),
        m.finish(inputs, *softmax),
    ]
    return m.draw.choice(choices)


def block_format(m: Maker) -> Workload:
    block = m.draw.choice([2, 4, 16, 16, 32, 32])
    width = 128 * m.between(2, 64)
    rows = max(1, int(m.size) // SIZES[m.type] // width)
    scale, element = m.draw.choice(
        [("f8e4m3", "f4e2m1x2"), ("f8e8m0", "f4e2m1x2"), ("f8e8m0", "f8e4m3"), ("f32", "i8")]
    )
    return m.finish(
        {"x": m.tensor(str(rows), str(width))},
        f"g = reshape(x, ({rows}, -1, {block}))",
        f"s = {scale}(maximum(max(abs(g), axis=2), 0.1) / 6)",
        f"q = {element}(reshape(g / s[:, :, None], x.shape))",
        outputs="s q",
    )


def ordered_sum(m: Maker) -> Workload:
    m.reach = 0
    x, axis = m.tensor(*m.shape((4, 100000))), m.draw.choice([0, 1, None])
    return m.finish({"x": x}, f"y = CAST(sum(x, axis={axis}))") | {"order": "pytorch"}


KINDS: Kinds = [
    (10, lambda m: top(m, (32, 512), (2, 10))),
    (7, lambda m: top(m, (512, 30000), (2, 64))),
    (12, lambda m: top(m, (30000, 300000), (4, 128))),
    (5, lambda m: top(m, (16384, 300000), (200, 2048))),
    (5, lambda m: scan(m, 1, (8, 512))),
    (6, lambda m: scan(m, 1, (512, 32768))),
    (6, lambda m: scan(m, 1, (32768, 1e6))),
    (3, lambda m: scan(m, 0)),
    (6, lambda m: scan(m, 0, (16, 16384))),
    (26, runs),
    (7, block_format),
    (7, ordered_sum),
]

if __name__ == "__main__":
    main(KINDS)
