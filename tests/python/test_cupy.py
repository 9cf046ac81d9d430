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
