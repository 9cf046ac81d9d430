"""Where the back end draws a region's borders, and when it gives a region up."""

import re

import pytest
from torch_rig import torch

from redtune.backend.inductor import find_workloads
from redtune.backend.rival import _module_of
from redtune.backend.store import Times
from redtune.backend.verdicts import objection


def workloads_of(function, *shapes):
    inputs = [torch.empty(shape) for shape in shapes]
    table = torch._inductor.decomposition.select_decomp_table()
    module = torch.fx.experimental.proxy_tensor.make_fx(
        lambda *given: (function(*given),), table, tracing_mode="fake"
    )(*inputs)
    module.graph.eliminate_dead_code()
    workloads, refusals = find_workloads(module, channels_last=False)
    assert refusals == []
    return workloads


def matrices(tensors):
    return sum(tensor.shape == ["32", "64"] for tensor in tensors.values())


def test_a_residual_stream_is_stored_once_a_layer_and_equal_layers_share_a_name():
    def layers(h, m):
        for _ in range(6):
            h = h + h / h.norm(dim=1, keepdim=True) @ m
        return h

    middle = workloads_of(layers, (32, 64), (64, 64))[1:]
    assert [(matrices(each.inputs), matrices(each.outputs)) for each in middle] == [(2, 2)] * 5
    assert len({each.name for each in middle}) == 1


def test_a_decomposed_silu_is_put_together_again():
    (region,) = workloads_of(lambda x: torch.nn.functional.silu(x).sum(1), (32, 64))
    assert any("silu(" in line for line in region.entry["program"])


def test_a_cheap_value_is_computed_again_rather_than_stored():
    def late(x, m):
        scaled = (x - x.mean(0)).relu()
        return (scaled + x @ m).sum(1)

    first, second = workloads_of(late, (32, 64), (64, 64))
    assert (matrices(first.outputs), matrices(second.inputs)) == (0, 2)


def test_sums_of_rows_and_columns_of_one_tensor_make_one_region():
    def sums(x, other):
        return torch.outer(x.sum(0), x.square().sum(1)) @ other + other.T.mm(other).amax()

    both, apart = workloads_of(sums, (32, 64), (32, 64))
    assert (len(both.region.reductions), len(apart.region.reductions)) == (2, 1)


def test_a_long_chain_of_reductions_is_cut_up():
    def balance(x):
        for _ in range(20):
            x = x / x.sum(0, keepdim=True)
            x = x / x.sum(1, keepdim=True)
        return x

    sizes = [len(each.region.reductions) for each in workloads_of(balance, (32, 64))]
    assert sum(sizes) == 40
    assert max(sizes) <= 12


@pytest.mark.parametrize(
    ("function", "times", "why"),
    [
        (lambda x: x.sum(1), Times(5, 6), None),
        (lambda x: x.sum(1), Times(6, 6), "it is no faster than Inductor's code"),
        (lambda x: x.sum(1), None, None),
        (lambda x: x.lgamma().sum(1), None, "not timed, .* border with aten.lgamma"),
        (lambda x: x.softmax(1).lgamma(), Times(7, 6), "no faster .* border with aten.lgamma"),
    ],
)
def test_a_region_is_given_up_if_it_loses_or_if_its_border_is_an_untimed_risk(function, times, why):
    found = objection(workloads_of(function, (32, 64))[0], times)
    assert found is None if why is None else re.search(why, found)


def test_dropout_leaves_its_mask_at_the_border_and_is_charged_for_its_random_numbers():
    def dropped(x):
        prims = torch._inductor.inductor_prims
        seed = prims.lookup_seed(prims.seeds(1, x.device), 0)
        return (x * (prims.random(x.shape, seed, "rand") > 0.1)).sum(1)

    (workload,) = workloads_of(dropped, (32, 64))
    assert sorted(tensor.type for tensor in workload.inputs.values()) == ["bool", "f32"]
    assert sum(workload.region.spills.values()) > 4 * 32 * 64


def test_an_input_that_another_region_reads_is_not_overwritten():
    def update(state, m):
        shifted = state + 1
        new = shifted - shifted.mean()
        return shifted, (shifted * m).sum(1), state.copy_(new)

    def update_alone(state):
        return state.copy_(state - state.mean())

    assert not any("in_place" in each.entry for each in workloads_of(update, 8, (8, 8)))
    assert "in_place" in workloads_of(update_alone, 8)[0].entry


def test_no_region_stores_a_value_that_inductor_needs_for_its_inputs():
    def late(x, y, z, m):
        early = x * y + z
        return ((early * early.lgamma()).softmax(1) @ m * early).sum(1)

    first, _ = workloads_of(late, *[(8, 8)] * 4)
    assert not any(user in first.inputs for node in first.outputs for user in node.users)


def test_inductors_side_of_a_contest_counts_negative_indices_from_the_end():
    def last(x):
        return x[torch.arange(4) - 2].sum(1)

    (workload,) = workloads_of(last, (4, 3))
    x = torch.randn(4, 3)
    torch.testing.assert_close(_module_of(workload)(x)[0], last(x))
