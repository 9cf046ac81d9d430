"""`torch.compile(backend="redtune")` on the CPU back end: a small model of each kind."""

import copy
import json

import pytest
from torch_rig import assert_agree, results, torch

from redtune import command
from redtune._core import Shelf

nn, F = torch.nn, torch.nn.functional


def assert_model_agrees(compiler, model, *inputs, tolerance=1e-4):
    twin = copy.deepcopy(model)
    got = results(compiler(model), *inputs, parameters=model.parameters())
    wanted = results(twin, *inputs, parameters=twin.parameters())
    torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance)
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
    assert compiler.refusals == []
    assert compiler.report["reductions_taken"] == compiler.report["reductions"] > 0


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.RMSNorm(16), nn.LayerNorm(16)
        self.mix, self.head = nn.Linear(16, 16), nn.Linear(16, 37)

    def forward(self, x, labels):
        x = x + F.gelu(self.mix(self.first(x)))
        return F.cross_entropy(self.head(self.last(x)).flatten(0, 1), labels.flatten())


def test_a_language_model_trains(compiler):
    labels = torch.randint(37, (2, 5))
    labels[0, 1] = -100
    assert_model_agrees(compiler, LanguageModel(), torch.randn(2, 5, 16), labels)


def test_a_channels_last_network_trains_and_updates_its_statistics_in_place(compiler, tmp_path):
    compiler.options["record"] = tmp_path / "job.json"
    layers = nn.Conv2d(4, 8, 1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.AvgPool2d(2)
    model = nn.Sequential(*layers).to(memory_format=torch.channels_last)
    x = torch.randn(3, 4, 6, 6).contiguous(memory_format=torch.channels_last)
    assert_model_agrees(compiler, model, x)
    forward = json.loads((tmp_path / "job.json").read_text())["workloads"][0]
    assert len(forward["in_place"]) == 2


def test_a_group_norm_between_convolutions_takes_their_layout_and_bias(compiler, tmp_path):
    compiler.options["record"] = tmp_path / "job.json"
    layers = nn.Conv2d(4, 8, 3), nn.GroupNorm(2, 8), nn.SiLU(), nn.Conv2d(8, 4, 3)
    with torch.no_grad():
        assert_model_agrees(compiler, nn.Sequential(*layers), torch.randn(2, 4, 8, 8))
    (region,) = json.loads((tmp_path / "job.json").read_text())["workloads"]
    channels_last = ["288", "1", "48", "8"]
    assert region["inputs"]["x0"]["strides"] == region["outputs"][0]["strides"] == channels_last
    assert len(region["inputs"]) == 4


def test_an_odd_matrix_is_padded_for_a_product_where_it_lies(compiler):
    def step(x, narrow, padded):
        y = x.softmax(1)
        return y @ narrow, nn.functional.pad(y, (0, 3, 0, 0)) @ padded

    compiled = compiler(step, disable_padding_cpu=False)
    given = torch.randn(5, 1101), torch.randn(1101, 4), torch.randn(1104, 4)
    _, (code,) = torch._inductor.utils.run_and_get_code(compiled, *given)
    assert code.count("empty_strided_cpu((5, 11") == 1
    assert_agree(compiled, step, *given)
    assert compiler.refusals == []


def test_a_decoder_under_autocast_picks_the_same_tokens(compiler):
    def step(x, table):
        with torch.autocast("cpu", torch.bfloat16):
            scores = torch.log_softmax((x @ table.T).float(), -1)
        best = scores.argmax(-1, keepdim=True)
        return best, scores.gather(-1, best)

    assert_agree(
        compiler(step), step, torch.randn(3, 16).bfloat16(), torch.randn(300, 16).bfloat16()
    )
    assert compiler.report["reductions_taken"] == 3


def norm(x, w):
    return F.layer_norm(x, w.shape, w).flatten(0, 1)


def test_new_sizes_neither_recompile_nor_retune(compiler):
    w, compiled = torch.randn(24, requires_grad=True), compiler(norm, dynamic=None)
    for batch, length in (3, 5), (7, 2), (2, 300):
        x = torch.randn(batch, length, 24, requires_grad=True)
        torch._dynamo.mark_dynamic(x, (0, 1))
        assert_agree(compiled, norm, x, w, tolerance=1e-3)
    assert [region["taken"] for region in compiler.report["regions"]] == [True, True]


class Recorded(BaseException):
    """Spares a test the compiling of Inductor's kernels."""


def stop(_graph):
    raise Recorded


def test_a_recorded_job_tunes_elsewhere_and_is_found_again(compiler, tmp_path, capfd):
    job, w = tmp_path / "job.json", torch.randn(24)
    for rows in 2, 900:
        torch.compiler.reset()
        x = torch.randn(rows, 3, 24)
        torch._dynamo.mark_dynamic(x, 0)
        with pytest.raises(Recorded), torch._inductor.config.patch(post_grad_custom_pre_pass=stop):
            compiler(norm, dynamic=None, mode="lookup", record=job)(x, w)
    (workload,) = json.loads(job.read_text())["workloads"]
    assert workload["dims"] == {"D0": {"range": [1, 8192], "hot": [2, 900]}}
    assert not compiler.options["db"].exists()

    command.run("tune", job, "--db", compiler.options["db"], "--target", "h100", "--trials", 1)
    assert_agree(compiler(norm, dynamic=None), norm, x, w)
    assert compiler.report["regions"][-1]["taken"]
    assert "tuning" not in capfd.readouterr().err


def test_a_cached_graph_serves_only_while_its_database_does(compiler):
    del compiler.options["report"]
    x, w = torch.randn(2, 3, 24), torch.randn(24)
    counts = torch._dynamo.utils.counters["aot_autograd"]

    def hits():
        torch.compiler.reset()
        torch._inductor.codecache.PyCodeCache.cache_clear()
        before = counts["autograd_cache_hit"]
        assert_agree(compiler(norm), norm, x, w)
        return counts["autograd_cache_hit"] - before

    assert [hits(), hits()] == [0, 1]
    compiler.options["db"].unlink()
    assert hits() == 0
    assert compiler.options["db"].exists()


def test_times_travel_through_a_merge_into_a_bundle(job, database, tmp_path):
    own, merged, bundle = (tmp_path / name for name in ("own.db", "merged.db", "a.bundle"))
    own.write_bytes(database.read_bytes())
    Shelf(own, None, "h100").store("rmsnorm", 2.5, 4.0)
    command.run("merge", database, own, "-o", merged)
    command.run("export", "--db", merged, "--format", "bundle", "-o", bundle)

    shelf, workload = Shelf(bundle, None, "h100"), json.loads(job.read_text())["workloads"][0]
    other_range, other_program = {"dims": {"M": [1, 9]}}, {"program": ["y = h"]}
    assert shelf.find("rmsnorm", json.dumps(workload | other_range)) == (False, [(1, 64)], (2.5, 4))
    assert shelf.find("rmsnorm", json.dumps(workload | other_program)) is None


def test_a_literal_tensor_may_feed_a_region(compiler):
    def weighted(x):
        return (x * torch.tensor([[1.0, 2, 3], [4, 5, 7]])).sum(1)

    assert_agree(compiler(weighted), weighted, torch.randn(2, 3))
    assert compiler.report["reductions_taken"] == 1


def test_what_is_unsupported_stays_with_inductor_and_is_reported(compiler):
    def mixed(z, x):
        return z.sum(1), x.amax(1)

    assert_agree(compiler(mixed), mixed, torch.randn(4, 9, dtype=torch.cfloat), torch.randn(4, 9))
    assert (compiler.report["reductions"], compiler.report["reductions_taken"]) == (2, 1)
    assert compiler.refusals == ["its values are of type torch.complex64"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "fast"}, "mode should be tune, lookup or predict, not 'fast'"),
        ({"database": "a.db"}, "there is no option 'database'"),
        ({"db": 3}, "db should be the path of a file"),
        ({"db": __file__}, "is not a redtune database"),
    ],
)
def test_a_bad_option_is_named(compiler, options, message):
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match=message):
        compiler(lambda x: x.sum(), **options)(torch.ones(3))


def test_another_pytorch_is_refused_by_its_version(compiler, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.12.0")
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match=r"2\.11, and this is 2\.12"):
        compiler(lambda x: x.sum())(torch.ones(3))


def test_a_convolution_with_one_stride_for_both_axes_adds_its_bias_to_the_channels(compiler):
    def convolve(x, w, b):
        return F.conv2d(x, w, b, stride=(1,)).sum((0, 2))

    inputs = torch.randn(2, 3, 4, 4), torch.randn(4, 3, 1, 1), torch.randn(4)
    assert_agree(compiler(convolve), convolve, *inputs)


def test_narrow_results_are_rounded_as_in_eager_with_emulate_precision_casts(compiler):
    def chain(x, w):
        return ((x * w + x) * x - w).sum(1, dtype=torch.float32)

    x, w = torch.randn(3, 50).bfloat16(), torch.randn(50).bfloat16()
    assert_agree(compiler(chain, emulate_precision_casts=True), chain, x, w)
    assert compiler.report["reductions_taken"] == 1


def test_an_output_is_loaded_where_its_write_is_unseen_as_in_a_score_mod(compiler, monkeypatch):
    def total(x):
        return x.sum(1).lgamma()

    monkeypatch.setattr("torch._inductor.graph.GraphLowering.mark_buffer_mutated", lambda *_: None)
    assert_agree(compiler(total, fx_graph_cache=False), total, torch.rand(3, 4))
