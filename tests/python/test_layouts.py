"""Tensors whose axes or strides are not the declared ones."""

import json

import numpy as np
import pytest
from test_ops import Foreign, W, rmsnorm

import redtune
from redtune import command

no_copy = pytest.mark.filterwarnings("error::redtune.LayoutWarning")
copies = pytest.mark.filterwarnings("ignore::redtune.LayoutWarning")
X = np.random.default_rng(1).standard_normal((2, 3, 192), dtype=np.float32)
ROWS = X[..., :64].copy()
SQUARE = np.arange(16, dtype=np.int32).reshape(4, 4)


def strided(*strides):
    return {"type": "i32[4, 4]", "strides": strides}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Ops that declare unusual strides."""
    workloads = {
        "pair": ({"a": strided("LD", 1), "b": strided("LD", 1)}, "y = a - 2 * b"),
        "backwards": ({"a": strided(-1, 4), "b": strided(0, 1)}, "y = a - 2 * b"),
        "telling": ({"a": strided("LD", 1)}, "y = a + LD"),
    }
    job = [
        {"name": name, "inputs": inputs, "program": [line], "outputs": ["y"]}
        | ({} if name == "backwards" else {"dims": {"LD": [4, 4]}})
        for name, (inputs, line) in workloads.items()
    ]
    folder = tmp_path_factory.mktemp("layouts")
    (folder / "job.json").write_text(json.dumps({"workloads": job}))
    command.run("tune", folder / "job.json", "--db", folder / "a.db", "--predict", "--trials", 1)
    return redtune.open(folder / "a.db", "cpu")


@pytest.mark.parametrize("x", [ROWS, ROWS[None], ROWS[:, None], ROWS[:1, :1], ROWS[:0, ::2]])
@no_copy
def test_leading_axes_fold_with_no_copy_and_come_back(table, x):
    np.testing.assert_allclose(table["rmsnorm"](x, W, 1e-6), rmsnorm(x), rtol=1e-5, strict=True)


def test_every_output_gets_the_leading_axes(table):
    residual = np.ones((6, 64), np.float32)
    h, index = table["add in place"](ROWS, residual)
    assert h is residual
    np.testing.assert_array_equal(h, ROWS.reshape(6, 64) + 1)
    np.testing.assert_array_equal(index, ROWS.argmax(-1), strict=True)


def test_leading_axes_must_agree_and_errors_show_the_callers_shape(table):
    with pytest.raises(ValueError, match=r"res has the leading axes \[3, 2\] for M"):
        table["add in place"](ROWS, np.ones((3, 2, 64), np.float32))
    with pytest.raises(ValueError, match=r"h has the shape \[2, 3, 192\]"):
        table["rmsnorm"](X, W, 0)
    with pytest.raises(ValueError, match=r"x has the shape \[2, 256, 8\]"):
        table["flip"](*np.ones((2, 2, 256, 8), np.float32))


@copies
@pytest.mark.parametrize(
    "x",
    [X[..., 64:128], X[..., ::3], ROWS.swapaxes(0, 1), ROWS[:, ::-1], np.broadcast_to(W, (5, 64))],
)
def test_any_layout_gives_the_right_result(table, x):
    np.testing.assert_allclose(table["rmsnorm"](x, W, 1e-6), rmsnorm(x), rtol=1e-5, strict=True)


@no_copy
def test_the_first_copy_warns_and_says_what_to_declare(odd):
    op = odd["pair"]
    with pytest.warns(redtune.LayoutWarning, match=r'a has the .*"strides": \[1, 4\]') as caught:
        op(SQUARE.T, SQUARE.T)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(op(SQUARE.T, SQUARE), SQUARE.T - 2 * SQUARE)


@copies
def test_a_copy_that_is_written_goes_back_and_leaves_the_gaps(table):
    wide, expected = X.copy(), X.copy()
    expected[..., 64:128] += X[..., :64]
    residual, index = wide[..., 64:128], np.full((2, 3, 2), -1)
    h, _ = table["add in place"](wide[..., :64], residual, out=(residual, index[..., 0]))
    assert h is residual
    np.testing.assert_array_equal(wide, expected)
    np.testing.assert_array_equal(index[..., 0], residual.argmax(-1))
    assert (index[..., 1] == -1).all()


@copies
def test_a_copy_hides_no_overlap(table):
    rows = np.zeros((3, 128), np.float32)
    with pytest.raises(ValueError, match="res make it overlap itself"):
        table["add in place"](ROWS[0], np.lib.stride_tricks.as_strided(rows, (3, 64), (4, 4)))
    with pytest.raises(ValueError, match="its out must be that tensor"):
        table["add in place"](ROWS[0], rows[:, :64], out=(rows[:, ::2], None))
    with pytest.raises(ValueError, match="y shares memory with h"):
        table["rmsnorm"](rows[:, ::2], W, 0, out=rows[:, :64])
    assert not rows.any()


@copies
def test_an_out_may_interleave_with_an_input(odd):
    both = np.hstack([SQUARE, 0 * SQUARE])
    odd["telling"](both[:, :4], out=both[:, 4:])
    np.testing.assert_array_equal(both, np.hstack([SQUARE, SQUARE + 8]))


@copies
def test_a_copy_takes_a_stride_that_another_input_shares(odd):
    wide, rows = np.arange(40, dtype=np.int32).reshape(4, 10)[:, :4], SQUARE[[1, 1, 1, 1]]
    for a, b in (wide, SQUARE), (SQUARE[::-1], wide), (np.broadcast_to(SQUARE[1], (4, 4)), rows):
        np.testing.assert_array_equal(odd["pair"](a, b), a - 2 * b)


@copies
def test_a_copy_may_run_backwards_but_not_overlap(odd):
    row = np.broadcast_to(SQUARE[1], (4, 4))
    np.testing.assert_array_equal(odd["backwards"](SQUARE, row), SQUARE - 2 * row)
    with pytest.raises(ValueError, match=r"tuned for \[0, 1\], which overlap"):
        odd["backwards"](SQUARE, SQUARE)


@copies
def test_a_stride_that_the_program_reads_is_not_made_up(odd):
    with pytest.raises(ValueError, match="give LD=VALUE"):
        odd["telling"](SQUARE.T)
    np.testing.assert_array_equal(odd["telling"](SQUARE.T, LD=5), SQUARE.T + 5)


def test_an_unknown_librarys_tensor_folds_but_is_not_copied(table):
    y = np.zeros_like(ROWS)
    table["rmsnorm"](Foreign(ROWS), W, 1e-6, out=Foreign(y))
    np.testing.assert_allclose(y, rmsnorm(ROWS), rtol=1e-5)
    with pytest.raises(ValueError, match=r'cannot copy this .* give it "strides": \[192, 1\]'):
        table["rmsnorm"](Foreign(X[..., :64]), W, 1e-6, out=y)
    with pytest.raises(ValueError, match=r'give it 3 axes and "strides": \[64, 192, 1\]'):
        table["rmsnorm"](Foreign(ROWS.swapaxes(0, 1)), W, 1e-6, out=np.empty((6, 64), "f4"))
