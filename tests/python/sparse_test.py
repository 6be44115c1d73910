"""SciPy's sparse matrices as data, against dense NumPy."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

import gradport
from gradport import graph

LOGISTIC = "data X, y; param b[cols(X)]; y ~ bernoulli_logit(X @ b); output eta = X @ b"

RANDOM = np.random.default_rng(0)
DENSE = RANDOM.normal(size=(300, 7)) * (RANDOM.random((300, 7)) < 0.3)
DENSE[[0, 150, 299]] = 0
X = sparse.csr_array(DENSE)
Y = RANDOM.integers(0, 2, 300)
B = RANDOM.normal(size=7)


def assert_close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=1e-11, atol=1e-11)


def logistic(matrix, y, b):
    eta = matrix @ b
    return np.sum(y * eta - np.logaddexp(0, eta)), matrix.T @ (y - expit(eta))


def hessian_at(b):
    p = expit(DENSE @ b)
    return -DENSE.T @ (DENSE * (p * (1 - p))[:, None])


def products(gp, matrix):
    """The matrix as the server sees it, through a product on each side."""
    text = "data X; output right = X @ eye(cols(X)); output left = eye(rows(X)) @ X"
    with gp.compile(text, {"X": matrix}) as model:
        return model.outputs({}).values()


@pytest.fixture(scope="module")
def model(gp):
    with gp.compile(LOGISTIC, {"X": X, "y": Y}) as model:
        yield model


@pytest.mark.parametrize("schedule", ["cpu", "gpu"])
def test_derivatives_of_each_order(gp, schedule):
    with gp.compile(LOGISTIC, {"X": X, "y": Y}, schedule=schedule) as model:
        assert model.shapes == {"b": (7,)}
        for actual, expected in zip(model.value_and_grad(B), logistic(DENSE, Y, B), strict=True):
            assert_close(actual, expected)
        assert_close(model.hvp(B, B[::-1]), hessian_at(B) @ B[::-1])
        assert_close(model.hessian(B), hessian_at(B))


def test_a_batch(model):
    points = np.outer([1, -0.5, 2], B)
    values, gradients = model.value_and_grad_batch(points)
    assert_close(values, [logistic(DENSE, Y, b)[0] for b in points])
    assert_close(gradients, [logistic(DENSE, Y, b)[1] for b in points])


def test_everything_that_a_sparse_matrix_allows(gp):
    random = np.random.default_rng(1)
    shapes = {"b": 7, "v": 300, "W": (7, 3), "V": (2, 300), "T": (2, 7, 3), "U": (3, 2, 300)}
    arrays = {name: random.normal(size=shape) for name, shape in shapes.items()}
    arrays["z"] = B + 1j * arrays["b"]
    expressions = [
        *("X @ b", "X @ W", "X @ T", "X @ z", "v @ X", "V @ X", "U @ X", "dot(X, b)", "dot(v, X)"),
        *("X.T @ v", "b @ transpose(X)", "X.T.T @ b", "X.T @ (X @ b)"),
        *("-X @ b", "b[0] * X @ b", "X * 2 @ b", "X / b[1] @ b"),
        *("len(X)", "size(X)", "shape(X.T)"),
    ]
    text = "\n".join(f"output o{k} = {expression}" for k, expression in enumerate(expressions))
    with gp.compile("data X[300, 7]; input b, v, W, V, T, U, z\n" + text, {"X": X}) as model:
        outputs = model.outputs(arrays)
    for k, expression in enumerate(expressions):
        assert_close(outputs[f"o{k}"], eval(expression, vars(np) | arrays | {"X": DENSE}))


def test_the_gradient_of_a_matrix_and_of_a_scale(gp):
    W, s = np.outer(B, [1, -2]), 0.5
    result = gp.evaluate("sum(sin(s * X @ W))", {"W": W, "s": s}, data={"X": X}, gradient=True)
    slopes = np.cos(s * DENSE @ W)
    assert_close(result.gradient["W"], s * DENSE.T @ slopes)
    assert_close(result.gradient["s"], np.sum(slopes * (DENSE @ W)))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
def test_every_format(gp, layout, kind):
    dense = DENSE[:20]
    for product in products(gp, getattr(sparse, f"{layout}_{kind}")(dense)):
        assert_array_equal(product, dense)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.float32])
def test_every_type_of_value(gp, dtype):
    dense = np.abs(10 * DENSE[:20]).astype(dtype)
    for product in products(gp, sparse.csr_array(dense)):
        assert_array_equal(product, dense)


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_duplicates_add_up_and_columns_may_come_in_any_order(gp, index):
    parts = [1.0, 2, 4, 8], np.array([2, 0, 2, 1], index), np.array([0, 0, 3, 4, 4], index)
    matrix = sparse.csr_array(parts, shape=(4, 3))
    for product in products(gp, matrix):
        assert_array_equal(product, [[0, 0, 0], [2, 0, 5], [0, 8, 0], [0, 0, 0]])
    assert matrix.indices.tolist() == [2, 0, 2, 1], "the caller's matrix has changed"


@pytest.mark.parametrize("shape", [(4, 3), (0, 3), (4, 0)])
def test_a_matrix_with_no_entries(gp, shape):
    data = {"X": sparse.csr_array(shape), "y": np.ones(shape[0], int)}
    with gp.compile(LOGISTIC, data) as model:
        value, gradient = model.value_and_grad({"b": np.ones(shape[1])})
    assert_close(value, -shape[0] * np.log(2))
    assert_array_equal(gradient["b"], np.zeros(shape[1]))


def test_a_model_in_single_precision(gp):
    with gp.compile(LOGISTIC, {"X": X, "y": Y}, dtype=np.float32) as model:
        gradient = model.value_and_grad(B)[1]
    assert gradient.dtype == np.float32
    assert_allclose(gradient, logistic(DENSE, Y, B)[1], rtol=1e-4)


def test_a_fit_is_that_of_the_dense_matrix(gp):
    scaled = DENSE * 10.0 ** np.arange(-3, 4)
    fits = [
        gp.compile(LOGISTIC, {"X": matrix, "y": Y}).fit()
        for matrix in (sparse.csr_array(scaled), scaled)
    ]
    assert fits[0].converged
    assert_allclose(fits[0].estimate["b"], fits[1].estimate["b"], rtol=1e-6)
    assert_allclose(fits[0].std_error["b"], fits[1].std_error["b"], rtol=1e-6)


def test_new_rows_may_be_sparse_or_dense(model):
    for rows in (X[10:15], DENSE[10:15]):
        assert_close(model.outputs(B, data={"X": rows})["eta"], DENSE[10:15] @ B)
    with pytest.raises(gradport.InvalidArgument, match=r"shapes \[300, 6\] and \[7\]"):
        model.outputs(B, data={"X": X[:, :6]})


def test_a_matrix_may_stand_in_a_graph(gp):
    b = graph.param("b", 7)
    with gp.compile(graph.sum((X @ b) ** 2) + graph.sum(b @ X.T)) as model:
        assert_close(model.value_and_grad(B)[1], 2 * DENSE.T @ DENSE @ B + DENSE.sum(axis=0))


def test_a_copy_sends_the_matrix_again(gp):
    with gp.compile(LOGISTIC, {"X": 2 * X, "y": Y}) as model:
        pickled = pickle.dumps(model)
    with pickle.loads(pickled) as copy:
        assert_close(copy.value(B), logistic(2 * DENSE, Y, B)[0])


def test_memory_is_proportional_to_the_entries():
    rows, columns, entries = 200_000, 100_000, 1_000_000  # Dense, it takes 160 GB.
    random = np.random.default_rng(2)
    places = random.integers(rows, size=entries), random.integers(columns, size=entries)
    matrix = sparse.csr_array((random.normal(size=entries), places), shape=(rows, columns))
    y, b = random.integers(0, 2, rows), random.normal(size=columns)
    with gradport.connect() as gp:
        tracemalloc.start()
        model = gp.compile(LOGISTIC, {"X": matrix, "y": y})
        client_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_close(model.value_and_grad(b)[1], logistic(matrix, y, b)[1])
        p = expit(matrix @ b)
        assert_close(model.hvp(b, b), -matrix.T @ (p * (1 - p) * (matrix @ b)))
        assert gp.info()["usage"]["peak_device_bytes"] < 100 * entries
    assert client_bytes < matrix.data.nbytes


@pytest.mark.parametrize(
    "use",
    [
        *("X", "sum(X)", "X + 1", "X * b", "1 / X", "X[0]", "b[X]", "X.T @ X", "exp(X.T)", "[X]"),
        *("X * complex(0, 1)", "transpose(X, [0, 1])", "zeros(X)", "normal_lpdf(X, 0, 1)"),
    ],
)
def test_any_other_use_is_refused(gp, use):
    with pytest.raises(gradport.InvalidArgument, match="line 1.*X is a sparse matrix.*toarray"):
        gp.evaluate(use, {"b": B} if "b" in use else {}, data={"X": X})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data X; target += X @ ones(6)", r"\[300, 7\] and \[6\]: the inner sizes differ"),
        ("data X; target += ones(7) @ X", r"\[7\] and \[300, 7\]: the inner sizes differ"),
        ("data X; target += X @ 2", r"use \* for a scalar"),
        ("data X; target += dot(X, ones([2, 7, 3]))", "at most 2 axes"),
        ("data X[7, 300]; target += 0", r"its array has shape \[300, 7\]"),
        ("data X <lower=0>; target += 0", "X is sparse, so it cannot have a constraint"),
    ],
)
def test_a_wrong_model_is_refused(gp, text, message):
    with pytest.raises(gradport.InvalidArgument, match=message):
        gp.compile(text, {"X": X})


def test_only_a_real_matrix_of_data_may_be_sparse(gp):
    with pytest.raises(gradport.InvalidArgument, match="X is sparse, which only a model's data"):
        gp.evaluate("sum(X @ b)", {"X": X, "b": B})
    with pytest.raises(gradport.InvalidArgument, match="is sparse, which only a model's data"):
        gp.upload(X)
    with pytest.raises(gradport.InvalidArgument, match=r"X is sparse.* has the shape \[7\]"):
        gp.compile("len(X)", {"X": sparse.coo_array(B)})
    with pytest.raises(gradport.InvalidArgument, match="`X`: values must be a vector of real"):
        gp.compile("len(X)", {"X": 1j * X})


def test_a_graph_cannot_take_the_name_of_a_part(gp):
    with pytest.raises(gradport.InvalidArgument, match="`X.rows` belongs to the sparse matrix"):
        gp.compile(graph.data("X") @ graph.data("X.rows"), {"X": X, "X.rows": B})


def test_dense_data_does_not_import_scipy(root, server):
    program = (
        f"import sys, gradport; gradport.connect({server!r}).compile('sum(x)', {{'x': [1.0]}});"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=root / "client/python", check=True)
