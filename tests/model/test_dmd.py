import numpy as np
import pytest
import torch
from beartype import beartype
from hypothesis import given, settings
from hypothesis import strategies as st
from jaxtyping import jaxtyped
from pydmd import DMD

from tvnn_forecast.model.dmd import ridge_operator, solve

checked = jaxtyped(typechecker=beartype)
seeds = st.integers(0, 2**31)
quick = settings(max_examples=30, deadline=None, derandomize=True)


def rotation(period, radius):
    cos, sin = np.cos(2 * np.pi / period), np.sin(2 * np.pi / period)
    return radius * np.array([[cos, sin], [-sin, cos]])


def trajectory(operator, rows, offset=0.0):
    states = [np.ones(len(operator))]
    for _ in range(rows - 1):
        states.append(states[-1] @ operator + offset)
    return np.array(states)


@quick
@given(seeds, st.integers(1, 8))
def test_elimination_agrees_with_lapack(seed, size):
    rng = np.random.default_rng(seed)
    root, right = rng.normal(size=(3, size, size)), rng.normal(size=(3, size, 2))
    gram = root @ root.swapaxes(1, 2) + 1e-3 * np.eye(size)
    found = checked(solve)(torch.tensor(gram), torch.tensor(right), size)
    np.testing.assert_allclose(found, np.linalg.solve(gram, right), rtol=1e-7, atol=1e-9)


@quick
@given(seeds, st.integers(2, 12), st.integers(1, 40), st.integers(1, 4))
def test_ridge_agrees_with_a_float64_solve_at_any_rank(seed, pairs, size, rank):
    rng = np.random.default_rng(seed)
    states = (rng.normal(size=(pairs + 1, rank)) @ rng.normal(size=(rank, size))).astype("float32")
    before, after = states[:-1].astype(float), states[1:].astype(float)
    penalty = 1e-4 * np.square(before).sum() / min(pairs, size)
    expected = np.linalg.solve(before.T @ before + penalty * np.eye(size), before.T @ after)
    rows = torch.tensor(states)
    found = checked(ridge_operator)(rows[:-1], rows[1:], 1e-4, pairs=pairs, size=size)
    np.testing.assert_allclose(found, expected, atol=1e-5 * max(1, np.abs(expected).max()))


@pytest.mark.filterwarnings("ignore:Input data condition number")
def test_eigenvalues_agree_with_pydmd_on_rank_deficient_rows():
    lift = np.random.default_rng(0).normal(size=(2, 12))
    states = trajectory(rotation(9, 0.97), 9) @ lift
    rows = torch.tensor(states)
    found = np.linalg.eigvals(ridge_operator(rows[:-1], rows[1:], 1e-9, pairs=8, size=12).numpy())
    leading = found[np.argsort(-np.abs(found))]
    expected = DMD(svd_rank=2).fit(states.T).eigs
    np.testing.assert_allclose(np.sort_complex(leading[:2]), np.sort_complex(expected), atol=1e-6)
    assert np.abs(leading[2:]).max() < 1e-6
