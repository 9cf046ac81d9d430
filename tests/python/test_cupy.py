import pytest

import redtune

cupy = pytest.importorskip("cupy")


def test_outputs_and_the_workspace_come_from_cupy_on_its_current_stream(database):
    total = redtune.open(database)["split"]
    with cupy.cuda.Stream(non_blocking=True):
        ones = cupy.ones(2**18 + 1, cupy.float32)
        sums = total(ones[:-1]), total(ones[1:])
        assert isinstance(sums[0], cupy.ndarray)
        assert sums[0] == sums[1] == 2**18


def test_a_call_is_captured_and_keeps_its_workspace(database):
    total = redtune.open(database, cupy.cuda.Device(0))["split"]
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros(2**18 + 1, cupy.float32)
        total(x[1:])
        stream.begin_capture()
        sums = total(x[:-1]), total(x[1:])
        graph = stream.end_capture()
        # They would take the workspaces' place, if those had gone back to the pool.
        others = [cupy.full(2**14, 7, cupy.uint8) for _ in range(64)]
        for value in 1, 2, 3:
            x.fill(value)
            graph.launch(stream)
            assert sums[0] == sums[1] == value * 2**18
        assert (cupy.stack(others) == 7).all()


def test_a_stream_that_is_not_current_may_be_capturing(database):
    add, stream = redtune.open(database)["accumulate"], cupy.cuda.Stream(non_blocking=True)
    x, r = cupy.ones((2, 4096), cupy.float32)
    cupy.cuda.Device().synchronize()
    stream.begin_capture()
    add(x, r, True, stream=stream.ptr)
    graph = stream.end_capture()
    graph.launch(stream)
    stream.synchronize()
    assert (r == 3).all()


def test_a_result_on_a_chosen_stream_is_not_reused_on_the_current_one(database):
    norm, side = redtune.open(database)["rmsnorm"], cupy.cuda.Stream(non_blocking=True)
    x = cupy.ones((64, 64), cupy.float32)
    y = norm(x, x[0], 0, stream=side.ptr)
    side.synchronize()
    assert cupy.allclose(y, x)
    address = y.data.ptr
    del y
    later = [cupy.empty_like(x) for _ in range(16)]
    assert address not in [each.data.ptr for each in later]
