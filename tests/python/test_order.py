import json
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

import pytest

import redtune

torch = pytest.importorskip("torch")
from order_cases import COUNT, RECORD, digest, draw  # noqa: E402


def recorded():
    return json.loads(RECORD.read_text())["digests"]


def test_the_cpu_back_end_gives_the_recorded_bits(tmp_path):
    seeds = range(0, COUNT, 3)
    flags = ("--backend", "cpu", "--target", "h100")
    got = {seed: digest(draw(seed).by_redtune(tmp_path, *flags)) for seed in seeds}
    assert got == {seed: recorded()[seed] for seed in seeds}


def test_the_recorded_bits_tell_orders_apart():
    def on_the_cpu(case):
        reduce = getattr(torch, case.function)
        return reduce(case.tensor(), case.axes, case.keepdims, dtype=case.result_type)

    others = sum(digest(on_the_cpu(draw(seed))) != recorded()[seed] for seed in range(60))
    assert others > 30


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_gives_eager_bits(tmp_path):
    def differs(case):
        folder = tmp_path / str(case.seed)
        folder.mkdir()
        return digest(case.by_redtune(folder)) != digest(case.by_pytorch())

    cases = [draw(seed) for seed in range(COUNT)]
    with ThreadPoolExecutor(8) as pool:
        assert list(compress(cases, pool.map(differs, cases))) == []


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
