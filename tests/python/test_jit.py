"""`redtune.jit` on the CPU back end."""

import pytest
from torch_rig import assert_agree, torch

import redtune

F = torch.nn.functional


def leaf(*shape):
    return torch.randn(shape, requires_grad=True)


def add_rmsnorm(x, res, w, eps=1e-6):
    h = x if res is None else x + res
    return h, F.rms_norm(h, w.shape, w, eps)


def test_it_follows_nones_strides_and_numbers_and_gives_gradients(compiler):
    function = redtune.jit(**compiler.options)(add_rmsnorm)
    assert_agree(function, add_rmsnorm, leaf(4, 8), None, leaf(8))
    assert_agree(function, add_rmsnorm, leaf(8, 4).T, leaf(8), leaf(8), 0.5)


def test_ties_nans_and_empty_tensors_are_as_in_pytorch(compiler):
    def extremes(x, nothing):
        return x.amax(1), *x.min(0), x.argmax(), nothing.sum(0), nothing.mean(0)

    x = torch.tensor([[1, 3, 3], [1, -torch.inf, 2], [5, torch.nan, 2]], requires_grad=True)
    assert_agree(redtune.jit(extremes, **compiler.options), extremes, x, torch.empty(0, 2))


def test_narrow_values_are_rounded_before_they_are_compared(compiler):
    def count(x):
        return (x * 1.001 == x).sum(1), (x * 1.001).argmax(1)

    x = torch.randn(3, 50).bfloat16()
    assert_agree(redtune.jit(count, **compiler.options), count, x)


def test_joins_and_scatters_agree_with_pytorch(compiler):
    def shuffle(x, ids):
        joined = torch.cat([x.flip(1), F.pad(x, (1, 0), value=2)[:, ::2]], 1).repeat(1, 2)
        joined[:, 1:3] = x[:, :2]
        joined[0] = 1
        return joined.gather(1, ids) + joined.split(4, 1)[1].sum(1, keepdim=True)

    function = redtune.jit(shuffle, **compiler.options)
    assert_agree(function, shuffle, torch.randn(3, 5), torch.tensor([[1], [9], [0]]))
    assert function(torch.randn(3, 5), torch.tensor([[1], [16], [-1]])).isnan().sum() == 2


def test_scans_and_top_k_agree_with_pytorch(compiler):
    def sample(x, counts):
        best, places = x.detach().softmax(1).topk(5)
        return x.cumsum(0), best.cumprod(1), places, counts.cumsum(0, dtype=torch.int32)

    function = redtune.jit(sample, **compiler.options)
    assert_agree(function, sample, leaf(3, 70), torch.arange(9) % 2 == 0)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: (x @ x).sum(), "aten.mm"),
        (lambda x: x.lgamma().sum(), "aten.lgamma"),
        (lambda x: F.avg_pool2d(x[None], 3, 1), "aten.avg_pool2d.*do not tile"),
        (lambda x: x.sum() if x[0, 0] > 0 else x, "cannot trace"),
    ],
)
def test_what_it_cannot_take_is_refused_by_name(compiler, function, name):
    with pytest.raises(redtune.InputError, match=name):
        redtune.jit(function, **compiler.options)(torch.randn(4, 4))


def test_a_bare_one_says_how_to_run_on_the_cpu(compiler):
    with pytest.raises(redtune.InputError, match='"mode": "predict"'):
        redtune.jit(lambda x: x.sum())(torch.randn(4))


def test_the_width_of_a_pad_may_change_its_sign_with_the_sizes(compiler):
    def fit(x):
        return F.pad(x, (8 - x.shape[1], 0, -1, 1), value=2).sum(0)

    function = redtune.jit(fit, **compiler.options)
    for length in 5, 11:
        x = leaf(3, length)
        torch._dynamo.mark_dynamic(x, 1)
        assert_agree(function, fit, x)


def test_one_element_of_a_symbolic_axis_broadcasts_along_another(compiler):
    def centred(x, y):
        return (y - x[:, :1]).sum(1)

    x, y = torch.randn(3, 5), torch.randn(3, 7)
    for tensor in x, y:
        torch._dynamo.mark_dynamic(tensor, 1)
    assert_agree(redtune.jit(centred, **compiler.options), centred, x, y)


def test_several_indices_pick_elements_and_each_is_checked(compiler):
    def pick(x, ids):
        return x.softmax(2)[:, torch.arange(3), ids]

    function, x = redtune.jit(pick, **compiler.options), torch.randn(2, 3, 5)
    assert_agree(function, pick, x, torch.tensor([4, 0, -2]))
    assert function(x, torch.tensor([4, 5, -6])).isnan().sum() == 4


def test_the_gradients_of_top_k_and_of_a_stepped_slice_are_taken(compiler):
    def route(x, ids):
        return x.topk(3).values.softmax(1), x[:, 1:-1:2].sinh(), x.gather(1, ids).cosh()

    ids = torch.tensor([[2, 2], [0, 6]])
    assert_agree(redtune.jit(route, **compiler.options), route, leaf(2, 7), ids)


def test_a_tangent_is_refused_and_not_dropped(compiler):
    forward_ad, x = torch.autograd.forward_ad, torch.randn(4)
    with forward_ad.dual_level(), pytest.raises(redtune.InputError, match="forward-mode"):
        redtune.jit(lambda x: x.sum(), **compiler.options)(forward_ad.make_dual(x, x))
