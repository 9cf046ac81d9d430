import copy
import pickle

import numpy as np
import pytest

import redtune

X = np.random.default_rng(0).standard_normal((5, 64), dtype=np.float32)
W = X[0].copy()


def rmsnorm(x):
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + 1e-6) * W


class Foreign:
    """A tensor of a library that redtune does not know."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_a_table_is_a_mapping_of_ops(table):
    assert list(table) == ["accumulate", "add in place", "flip", "prefix", "rmsnorm", "split"]
    assert table["rmsnorm"].dims == {"M": range(1, 65)}
    assert table["rmsnorm"].config(M=65)["match"] == "fallback"
    with pytest.raises(KeyError, match="there are"):
        table["layernorm"]


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_dims_are_inferred_and_outputs_allocated(table, rows):
    np.testing.assert_allclose(table["rmsnorm"](X[:rows], W, 1e-6), rmsnorm(X[:rows]), rtol=1e-5)


def test_an_in_place_output_is_its_input(table):
    residual = np.ones_like(X)
    h, index = table["add in place"](X, residual)
    assert h is residual
    np.testing.assert_array_equal(h, X + 1)
    np.testing.assert_array_equal(index, X.argmax(1))


def test_dims_come_from_strides_and_keywords(table):
    x = np.arange(60, dtype=np.int32).reshape(3, 20)[:, 1:9]
    np.testing.assert_array_equal(table["prefix"](x, -2, K=3), -2 * x[:, :3].sum(0))
    with pytest.raises(ValueError, match="do not tell the dim K"):
        table["prefix"](x, 1)
    with pytest.raises(TypeError, match="k should be a number that fits i8"):
        table["prefix"](x, 200, K=3)


def test_inputs_may_be_named(table):
    np.testing.assert_allclose(table["rmsnorm"](eps=1e-6, w=W, h=X), rmsnorm(X), rtol=1e-5)
    np.testing.assert_allclose(table["rmsnorm"](X, eps=1e-6, w=W), rmsnorm(X), rtol=1e-5)


@pytest.mark.parametrize(("twice", "total"), [(np.True_, 3), (np.False_, 2)])
def test_numpy_booleans_are_scalars(table, twice, total):
    assert (table["accumulate"](*np.ones((2, 4096), np.float32), twice) == total).all()


def test_an_input_may_be_the_tensor_that_is_overwritten(table):
    x = np.arange(4096, dtype=np.float32).reshape(512, 8)
    expected = x[::-1] + x
    np.testing.assert_array_equal(table["flip"](x, x), expected)
    np.testing.assert_array_equal(
        table["accumulate"](x.ravel(), x.ravel(), True), 3 * expected.flat[:]
    )


@pytest.mark.parametrize("step", [1, -1])
def test_an_input_may_overlap_the_tensor_that_is_overwritten(table, step):
    b = np.arange(4097, dtype=np.float32)
    expected = b[:-1] + b[1:]
    np.testing.assert_array_equal(table["accumulate"](*(b[:-1], b[1:])[::step], False), expected)


def test_a_workspace_may_not_overlap_an_input(table):
    x = np.ones(2**18, np.float32)
    with pytest.raises(ValueError, match="the workspace shares memory with x"):
        table["split"](x, workspace=x.view(np.uint8))


def test_a_device_that_is_none_is_named(database):
    with pytest.raises(TypeError, match=r"device should be .* not 'tpu'"):
        redtune.open(database, "tpu")


def test_the_host_compiler_may_be_several_words(database, monkeypatch):
    monkeypatch.setenv("CXX", "env  c++")
    assert redtune.open(database, "cpu")["split"](np.ones(2**18, np.float32)) == 2**18


def test_a_workspace_is_allocated_even_for_the_general_kernel(table):
    ones = np.ones(2**18 + 1, np.float32)
    assert table["split"](ones[:-1]) == table["split"](ones[1:]) == 2**18


def test_any_dlpack_tensor_works_with_out(table):
    y = np.zeros_like(X)
    table["rmsnorm"](Foreign(X), Foreign(W), 1e-6, out=Foreign(y))
    np.testing.assert_allclose(y, rmsnorm(X), rtol=1e-5)
    with pytest.raises(TypeError, match="pass out="):
        table["rmsnorm"](Foreign(X), Foreign(W), 1e-6)


@pytest.mark.parametrize(
    ("inputs", "options", "error", "message"),
    [
        ((X, W), {}, TypeError, r"takes 3 inputs \(h, w, eps\)"),
        ((), {}, TypeError, "takes 3 inputs"),
        ((X, None, 0), {}, TypeError, "w should be a tensor"),
        ((X.astype("f8"), W, 0), {}, TypeError, "h should hold f32, not f64"),
        ((X, W[:63], 0), {}, ValueError, r"w has the shape \[63\]"),
        ((X, W, "small"), {}, TypeError, "eps should be a number"),
        ((X, W, 0), {"M": 4}, ValueError, "with M=4"),
        ((X, W, 0), {"steam": 0}, TypeError, '"stream"'),
        ((X, W, 0), {"stream": -1}, TypeError, "stream should be a stream's handle.*not -1"),
        ((X, W, 0), {"stream": "s"}, TypeError, "stream should be a stream's handle"),
        ((X, W), {"w": W}, TypeError, "w is given both by position and by name"),
        ((X,), {"w": W}, TypeError, "takes 3 inputs.*not 2"),
        ((X, W, 0), {"y": X}, TypeError, 'no input, dim or option "y"'),
        ((X, W, 0), {"out": X}, ValueError, "y shares memory with h"),
        ((X, W, 0), {"out": np.broadcast_to(W, X.shape)}, TypeError, "writable"),
    ],
)
def test_wrong_arguments_name_their_cause(table, inputs, options, error, message):
    with pytest.raises(error, match=message):
        table["rmsnorm"](*inputs, **options)


def test_a_program_runs_without_a_job_file():
    softmax = redtune.compile(
        """
        e = exp(x * s - max(x * s, axis=0))
        y = e / sum(e, axis=0)
        """,
        {"x": X.T, "s": 0.5},
    )
    e = np.exp(2 * X.T)
    np.testing.assert_allclose(softmax(X.T, 2.0), e / e.sum(0), rtol=1e-5)
    with pytest.raises(TypeError, match="needs a GPU"):
        softmax.tune()


def test_a_program_may_have_dims():
    rows = redtune.compile("y = max(x, axis=1)", {"x": X}, dims={"M": [4, 8]}, axes={"x": {0: "M"}})
    np.testing.assert_array_equal(rows(X[:2]), X[:2].max(1))


@pytest.mark.filterwarnings("error")
def test_a_transposed_examples_strides_follow_its_dims():
    x = np.arange(48, dtype=np.float32).reshape(4, 12)
    columns = redtune.compile(
        "y = sum(x, axis=0)", {"x": x[:, :8].copy().T}, dims={"M": [8, 12]}, axes={"x": {0: "M"}}
    )
    np.testing.assert_array_equal(columns(x.T), x.sum(1))


def test_every_name_that_the_last_statement_assigns_is_an_output():
    x = np.array([[1, 5, 3, 4]], np.float32)
    values, places = redtune.compile("v, i = topk(x, 2)", {"x": x})(x)
    assert (values.tolist(), places.tolist()) == ([[5, 4]], [[1, 3]])
    assert redtune.compile("_, i = topk(x, 2)", {"x": x})(x).tolist() == [[1, 3]]


def test_statements_may_span_lines_and_end_in_a_comment():
    total = redtune.compile(
        """
        out = sum(where(keep, x, 0),  # An open ( in a comment.
                  axis=1) \\
            * s
        # The end.
        """,
        {"x": X, "keep": np.True_, "s": np.float64(2)},
    )
    assert total(X, True, 2).dtype == np.float32
    np.testing.assert_allclose(total(x=X, keep=True, s=2), 2 * X.sum(1), rtol=1e-4)


def test_scalars_keep_their_digits_beside_doubles():
    x = np.ones(4)
    inputs = {"x": x, "a": np.float64(0.1), "b": 0.7}
    scaled = redtune.compile(["out = x * a * b", "unused = x"], inputs, outputs="out")
    np.testing.assert_array_equal(scaled(**inputs), x * 0.1 * 0.7)


def test_a_bad_program_is_pointed_at():
    with pytest.raises(redtune.InputError, match="has no axis 2"):
        redtune.compile("y = sum(x, axis=2)", {"x": X})


def test_a_pickled_program_needs_no_file_and_may_work_in_place():
    add = redtune.compile("y = x + r", {"x": W, "r": W}, in_place={"y": "r"})
    twin, pickled = copy.deepcopy(add), pickle.dumps(add)
    assert twin.op is add.op
    del add
    for each in twin, pickle.loads(pickled):
        r = np.ones_like(W)
        assert each(W, r) is r
        np.testing.assert_array_equal(r, W + 1)


def test_a_table_may_be_pickled_and_copied(table):
    for twin in pickle.loads(pickle.dumps(table)), copy.deepcopy(table):
        assert list(twin) == list(table)
        assert twin["rmsnorm"].config(M=3) == table["rmsnorm"].config(M=3)
