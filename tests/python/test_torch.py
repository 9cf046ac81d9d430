import pytest

import redtune

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def ops(database, device):
    return redtune.open(database, 0 if device == "cuda" else "cpu")


def test_narrow_types_need_no_job_file(device):
    x = torch.randn(7, 96, device=device).bfloat16()
    scaled = redtune.compile("y = bf16(x - max(x, axis=-1, keepdims=True))", {"x": x})
    if device == "cuda":
        assert scaled.tune(budget=0.3).op.config()["basis"] == "measured"
    assert torch.equal(scaled(x), x - x.amax(-1, keepdim=True))


def test_a_lazy_conjugate_is_not_read_as_the_original(device):
    z = torch.tensor([1 + 2j, 3 + 4j], device=device)
    total = redtune.compile("y = sum(z)", {"z": z})
    assert total(z.conj().resolve_conj()) == 4 - 6j
    for lazy in z.conj(), z.conj().imag:
        with pytest.raises(ValueError, match="lazy conjugate"):
            total(lazy)


def test_gradients_are_not_dropped_silently(ops, device):
    x = torch.ones(2**18, device=device, requires_grad=True)
    with pytest.raises(ValueError, match="requires a gradient"):
        ops["split"](x)
    with torch.no_grad():
        assert ops["split"](x) == 2**18


def test_autograd_learns_of_an_overwritten_tensor(ops, device):
    x, residual = torch.ones(2, 3, 64, device=device)
    loss = (torch.ones(64, device=device, requires_grad=True) * residual).sum()
    ops["add in place"](x, residual)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert ops["add in place"](x, x.clone())[0].sum() == 2 * x.numel()


def test_custom_ops_trace_with_dynamic_shapes_and_mutation(ops, device):
    norm = ops["rmsnorm"].as_torch_op(f"norm_{device}")
    add = ops["add in place"].as_torch_op(f"add in place {device}")
    prefix = ops["prefix"].as_torch_op(f"prefix_{device}")

    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def model(x, residual, counts):
        h, index = add(x, residual)
        return norm(h, x[0], 1e-6), index, prefix(counts, 2, 5)

    counts = torch.arange(24, dtype=torch.int32, device=device).view(3, 8)
    for rows in 3, 9:
        x, residual = torch.randn(rows, 64, device=device), torch.ones(rows, 64, device=device)
        y, index, sums = model(x, residual, counts)
        assert torch.equal(residual, x + 1)
        assert torch.equal(index, residual.argmax(1))
        assert torch.equal(sums, 2 * counts[:, :5].sum(0))
        torch.testing.assert_close(y, torch.nn.functional.rms_norm(x + 1, [64], x[0], 1e-6))


@needs_gpu
def test_calls_follow_the_current_stream_into_a_graph(database):
    total, graph = redtune.open(database)["split"], torch.cuda.CUDAGraph()
    x = torch.zeros(2**18 + 1, device="cuda")
    with torch.cuda.graph(graph):
        sums = total(x[:-1]), total(x[1:])
    for value in 1, 2, 3:
        x.fill_(value)
        graph.replay()
        assert sums[0] == sums[1] == value * 2**18
    with pytest.raises(ValueError, match="x is on the CPU"):
        total(x[1:].cpu())
