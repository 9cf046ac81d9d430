"""The reference evaluates the same parsed program as the kernels, so it cannot see a misreading.

These tests compare with the libraries whose spellings the language borrows.
"""

import json
import math

import numpy as np
import pytest
import torch

from redtune import command

RANDOM = np.random.default_rng(0)
ARRAYS = {
    "x": RANDOM.standard_normal((4, 6), "f4"),
    "w": RANDOM.standard_normal(6, "f4"),
    "m": RANDOM.random((4, 6)) < 0.4,
    "k": RANDOM.integers(-6, 6, (4, 6), "i8"),
    "c": RANDOM.standard_normal((2, 4, 6), "f4"),
    "t": np.array([3, 0, 1, 3]),
    "h": RANDOM.standard_normal(6).astype("f2"),
    "u": RANDOM.integers(0, 2**32, 6, "u4"),
    "b": np.array([0, 1, 100, 128, 200, 255], "u1"),
    "odd": np.array([0, -0.0, 2.5, np.inf, -np.inf, np.nan], "f4"),
}
TYPES = {
    "x": "f32[4, N]", "w": "f32[N]", "m": "bool[4, N]", "k": "i64[4, N]", "c": "f32[2, 4, 6]",
    "t": "i64[4]", "h": "f16[6]", "u": "u32[6]", "b": "u8[N]", "odd": "f32[6]",
}  # fmt: skip
NUMPY = [
    "-x ** 2 + 2 ** -1 * w",
    "k // 4 + k % -4 * (k > 0)",
    "x % 0.75 - x // 0.75",
    "~m & (x > 0) | (k == 1)",
    "np.where(m, x, -np.inf).max(1)",
    "x.max(1)[0]",
    "x[1:, ::-2] + x[-2:0:-1, None, -1].sum()",
    "x[:, 1:-1][:, -3:][:, 5:].sum(1) + x[:, 4:1:-1][:, 1:].prod(1)",
    "x[:, : N // 2] * x[:, N // 2 :] - x[:, :1]",
    "x.T.reshape(2, -1, 2).transpose((2, 0, 1)).sum((0, 2), keepdims=True)",
    "np.var(x, 0) + x.std(0, ddof=1)",
    "np.linalg.norm(x, 3, 1) + np.linalg.norm(w, -np.inf)",
    "np.take_along_axis(x, k, 1)",
    "np.argmin(x) + np.arange(7, -3, -3)",
    "np.clip(x, None, 0.5).mean(-1) * math.sqrt(2) * np.pi",
    "m.any(0) != np.all(k > -6, 0)",
    "np.sin(x) * np.cos(100 * w) + np.expm1(x / 1e4) * np.trunc(9 * x) + np.tan(w)",
    "np.stack([np.sign(odd), np.round(odd), np.isfinite(odd), np.nan_to_num(odd, nan=7)])",
    "np.sign(k) * np.round(k) + np.square(k) + np.count_nonzero(m, axis=0)",
    "np.power(x, 2).astype(np.float16)",
    "np.nansum(odd[-1:]) + np.nanmean(odd[[2, 5]]) + np.ptp(x, 1) + np.log10(w * w).sum() / x.size",
    "(u ^ u >> 16) * 2246822519 | u << 13 & 255",
    "(k << 5 * t[:, None] ** 3 >> 1 + 2) ^ (k >> 70 * m) + u[:1].astype(np.uint16) + (1 << 40)",
    "u.astype(np.int32) + u",
    "h.view(np.uint16) + (u >> 2).view(np.float32).view(np.int32) + odd[:1].view(np.uint32)",
    "np.take(c, t.reshape(2, 2), 2)[0] + np.take(x, [-1, 7]) + np.take(w, 2, 0)",
    "c[:, t][..., [0, -1]] + x[np.arange(4), t, None]",
    "c[t[:, None] % 2, :, t[1:]] + c[1, t][:, 1:5][:, None]",
    "c[None, :, t, t[::-1]] + c[t % 2, :, 0][0]",
    "np.concatenate([x[:, 1:], -x[:, :0], x * w, x[:, 4:]], axis=-1)",
    "np.concatenate((k, m, t[:, None]), 1) + np.concatenate([m, m], None).sum()",
    "np.pad(x, ((0, 2), (N, 1)), constant_values=((1, 2), (3, 4)))",
    "np.pad(k, 1) + np.pad(k, (2, 0), 'constant', constant_values=7)",
    "np.roll(x, 2, 1) + np.roll(x, -5) + np.flip(x) + np.tril(x, 1) + np.triu(x)",
    "np.stack([np.sinh(odd * 35.7), np.cosh(odd), np.logaddexp(odd, odd[::-1]), np.fmin(odd, 1)])",
    "np.nanmax(odd.reshape(6, 1), 1) + np.nanmin(odd[[2, 5]]) + np.average(c, (0, 1))",
    "np.hstack([np.diff(x), (x @ w)[:, None]]) * np.array([[1], [2.5], [3], [4]], np.float32)",
    "x.repeat(2) + c.repeat(2, 1)[0, 5, 0] + np.dot(w, w)",
    "np.repeat(x, 2, 0) + np.tile(w, (8, 1)) + np.split(c, [1, 3], 1)[1].sum()",
    "np.moveaxis(np.expand_dims(c, (0, -1)), 1, -1).squeeze(0).swapaxes(0, 1)",
    "w / (1 - math.exp(-1e-8)) + math.log(1e300) * math.log(0.9999) * math.log(8, 2)",
    "k[:, : math.ceil(8 / 3)] * math.floor(2.5) + math.prod(c.shape) + max(min(N, 3), 1)",
    "b * np.array(2) + np.triu(k, k=1) + np.full((4, N), 7)",
    "np.fabs(b.astype(np.int8) | -128).astype(np.float32) + np.arctanh(w / 9)",
]
PYTORCH = [
    "x.where(m, 0.5)",
    "x.where(other=w, condition=m)",
    "torch.where(m, input=x, other=w)",
    "x - x.max(-1, keepdim=True)[0]",
    "x.min(1, keepdim=True)[1]",
    "x.max(dim=-1).values + torch.min(x, 1)[0]",
    "x.min(0).indices + torch.max(x, dim=0)[-1]",
    "torch.var(x, 1) + torch.std(x, dim=1, correction=0)",
    "x.norm(1, 0) + torch.linalg.vector_norm(x, 3, dim=(0, 1))",
    "torch.sum(x, 0, True) + x.amax((0, 1))",
    "F.softmax(x, dim=0) + x.log_softmax(-1) + torch.logsumexp(x, 0)",
    "torch.relu(x).clamp(max=1).permute(1, 0)",
    "F.silu(x) + F.gelu(w) * F.gelu(3 * x, approximate='tanh') + F.softplus(x, 30) + F.mish(x)",
    "F.elu(x) + F.leaky_relu(x, 0.2) + F.hardswish(4 * x) + F.logsigmoid(w) + F.relu6(9 * x)",
    "torch.sign(odd) + odd.nan_to_num(1, 2, 3) + F.glu(c, 0)[0] + F.hardsigmoid(4 * c)",
    "x.abs().add(1).reciprocal().pow(2).masked_fill(m, float('-inf')).clamp_min(-9).max(w)",
    "x.var(dim=0) + x.var(0, unbiased=False) + x.std(0, False, True) + torch.var_mean(x, 0)[0]",
    "x.sum(-1, True) + x.max(1, True)[1] + k.sum(dim=-1, keepdim=True, dtype=torch.float32)",
    "F.layer_norm(x, (N,), w, None) + F.rms_norm(x, x.shape, eps=0.1) + F.normalize(x)",
    "F.group_norm(c, 2, t.float()) + F.cosine_similarity(c, c[:, :1])[:, None]",
    "F.cross_entropy(x, t, ignore_index=1) + F.nll_loss(x, t, reduction='none') + F.l1_loss(x, -x)",
    "(h * 3).float().type_as(h * 2)",
    "F.rms_norm(h / 64, (6,)).float().mul(8).round()",
    "x.to(h.dtype).to(torch.float) / torch.finfo(torch.float8_e4m3fn).max + x.int().byte()",
    "x.view(*x.shape[:-1], 2, -1).flatten(0, 1).unsqueeze(-1).expand(-1, -1, 2).transpose(0, 2)",
    "torch.cat(x.chunk(2, dim=-1)[::-1], dim=-1) / x.size(-1) + x.split([1, 3])[0]",
    "c.chunk(4, 2)[-1] + c.split(4, 2)[1] + torch.stack(c.unbind(2)[:2], dim=-1)",
    "x.transpose(0, 1).add(w.repeat(4, 1).T, alpha=2) + x.frac().abs().logit().T + F.selu(x).T",
    "F.huber_loss(x, -x, 'sum', 0.5) + F.smooth_l1_loss(x, -x) + torch.mv(x, w) * torch.tensor(2)",
    "F.binary_cross_entropy_with_logits(30 * x, m.float(), reduction='none')",
    "x.gather(1, t[:2, None]) + x.index_select(1, t)[:2] + F.embedding(t, x.T)[:2]",
    "F.pad(c, (2, -1, 0, 1), value=0.5) + F.one_hot(t, 7).repeat_interleave(2, 0)[:5]",
    "x.max(torch.tensor(0)) + torch.min(x, torch.tensor(0.5)) + F.normalize(x, dim=None)",
    "torch.add(w, b, alpha=2) + torch.addcmul(w, b, b) + torch.addcdiv(w, b, w, value=2)",
    "torch.lerp(1e8 * w, w, 1.0) + w.lerp(-w, w / 2) + x.logit(0.1) + torch.xlogy(m, w * w)",
    "F.cross_entropy(x, t, reduction='none', ignore_index=0, label_smoothing=0.1)",
    "F.kl_div(x, m * 0.5, reduction='batchmean')",
    "F.kl_div(x, -x, reduction='none', log_target=True)",
    "F.binary_cross_entropy(m.float(), x.sigmoid(), reduction='none')",
    "F.binary_cross_entropy_with_logits(x, m.float(), pos_weight=w * w)",
    "torch.ones(4, N, device=x.device) + x.new_zeros(4, 1) + k.new_full((N,), 2) + torch.zeros(N)",
    "F.relu(x.to(w.device), inplace=False).transpose(dim0=0, dim1=1).softmax(0, torch.float64)",
]


def run(lines, folder):
    """All lines run as one program, which is compiled once."""
    names = {line: f"y{i}" for i, line in enumerate(lines)}
    workload = {
        "name": "lines",
        "dims": {"N": [2, 8]},
        "inputs": TYPES,
        "program": [f"{name} = {line}" for line, name in names.items()],
        "outputs": list(names.values()),
    }
    (folder / "job.json").write_text(json.dumps({"workloads": [workload]}))
    for name, array in ARRAYS.items():
        np.save(folder / name, array)
    places = ["--inputs", folder, "--outputs", folder]
    command.run("run", folder / "job.json", "--backend", "cpu", *places)
    return {line: np.load(folder / f"{name}.npy") for line, name in names.items()}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    return run(NUMPY, folder) | run(PYTORCH, folder)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about the NaNs in `odd`.
@pytest.mark.parametrize("line", NUMPY + PYTORCH)
def test_a_line_means_what_its_library_computes(line, results):
    tensors = ARRAYS if line in NUMPY else {k: torch.from_numpy(v) for k, v in ARRAYS.items()}
    modules = {"np": np, "torch": torch, "F": torch.nn.functional, "math": math, "N": 6}
    expected = np.asarray(eval(line, modules | tensors))
    np.testing.assert_allclose(results[line], expected, rtol=1e-5, atol=1e-6, strict=True)
