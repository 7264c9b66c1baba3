import numpy as np
import pytest
import torch

from tvnn_forecast.model.fourier import cosines
from tvnn_forecast.training.observables import Root, earlier_cycles, fourier_basis


@pytest.mark.parametrize("degree", [1, 2, 4])
def test_a_root_is_undone_and_leaves_signed_columns_alone(degree):
    root = Root(degree, 2)
    root.rooted[0], root.offset[0] = True, 0.05
    rows = torch.tensor([[[0.0, 0.1, 9.0], [-3.0, 0.0, 2.0]]])
    assert torch.equal(root(rows)[0, 1], rows[0, 1])
    np.testing.assert_allclose(root.inverse(root(rows)), rows, atol=1e-5)


def test_the_slow_and_fast_waves_of_a_block_sum_to_it():
    waves, block = cosines(16, 16), torch.randn(16, generator=torch.Generator().manual_seed(0))
    slow, fast = (part @ (part.T @ block) for part in (waves[:, :5], waves[:, 5:]))
    np.testing.assert_allclose(slow + fast, block, atol=1e-5)


def test_old_rows_are_read_through_a_low_pass_and_the_newest_whole():
    basis, jitter = fourier_basis(128, 0.3), torch.tensor([1.0, -1.0]).repeat(64)
    features = jitter @ basis
    assert torch.equal(features[-8:], jitter[-8:])
    assert features[:10].abs().max() < 0.05 * (torch.ones(128) @ basis).max()


@pytest.mark.parametrize("steps", [3, 7, 20])
def test_earlier_cycles_of_a_periodic_series_are_its_future(steps):
    rows = (torch.arange(60 + steps) % 7).float()[None, None]
    for cycle in earlier_cycles(rows[..., :60], 7, 3, 2, steps):
        assert torch.equal(cycle, rows[..., 58:])
