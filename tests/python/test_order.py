import json

import pytest

import redtune
from redtune import command

torch = pytest.importorskip("torch")
from order_cases import COUNT, RECORD, digest, draw  # noqa: E402


def recorded():
    return json.loads(RECORD.read_text())["digests"]


def test_the_cpu_back_end_gives_the_recorded_bits(tmp_path):
    seeds = range(0, COUNT, 3)
    got = {seed: digest(draw(seed).on_the_cpu_back_end(tmp_path)) for seed in seeds}
    assert got == {seed: recorded()[seed] for seed in seeds}


def test_the_recorded_bits_tell_orders_apart():
    def on_the_cpu(case):
        reduce = getattr(torch, case.function)
        return reduce(case.tensor(), case.axes, case.keepdims, dtype=case.result_type)

    others = sum(digest(on_the_cpu(draw(seed))) != recorded()[seed] for seed in range(60))
    assert others > 30


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_gives_eager_bits(tmp_path):
    cases, job = [draw(seed) for seed in range(COUNT)], tmp_path / "job.json"
    job.write_text(json.dumps({"workloads": [case.workload() for case in cases]}))
    command.run("tune", job, "--db", tmp_path / "a.db", "--predict", "--trials", 2)
    table = redtune.open(tmp_path / "a.db")
    got = {case.seed: digest(table[f"case{case.seed}"](case.tensor("cuda"))) for case in cases}
    assert got == {case.seed: digest(case.by_pytorch()) for case in cases}


def test_a_call_whose_bits_would_differ_is_refused():
    wide = torch.randn(9, 400)
    x = wide[:, 1:201]
    total = redtune.compile(
        "y = x.sum(1)", {"x": x}, dims={"M": [8, 12]}, axes={"x": {0: "M"}}, order="pytorch"
    )
    torch.testing.assert_close(total(x), x.sum(1))
    for other, why in [
        (wide[:, :200], "not aligned as the job says"),
        (x[:4], "outside the dims' ranges"),
        (x.contiguous(), "a copy would be summed in another order"),
    ]:
        with pytest.raises(redtune.InputError, match=why):
            total(other)
