import numpy as np
import pytest
import torch

from tvnn.errors import InputError, TooLargeError
from tvnn.schemas.training import TrainSettings
from tvnn_forecast.examples.simulate import simulate
from tvnn_forecast.paper.fit import fit_paper

ROWS = simulate("proteomics", 1400).values[:, :6]


def fit(train=(ROWS[:200],), validation=(ROWS[136:260],), progress=None, **options):
    settings = TrainSettings(**{"horizon": 16, "recipe": "paper", "epochs": 2, **options})
    return fit_paper(train, validation, settings, 8, progress)


def weights(result):
    return torch.nn.utils.parameters_to_vector(result.network.parameters()).detach()


def forecast(result, contexts):
    scaled = torch.tensor(result.scaling.apply(contexts)).float()
    output = result.network(scaled)
    return result.scaling.undo(output.forecast.detach().numpy())


@pytest.mark.parametrize(
    "options", [{}, {"mask": "symmetric"}, {"use_global": False}, {"use_local": False}]
)
def test_it_learns_the_pendulum(options):
    result = fit([ROWS[:1000]], [ROWS[936:1150]], epochs=18, **options)
    windows = np.stack([ROWS[origin - 64 : origin + 16] for origin in range(1150, 1380, 7)])
    error = (forecast(result, windows[:, :64]) - windows[:, 64:]).std()
    assert error < 0.15 * (windows[:, 63:64] - windows[:, 64:]).std()


def test_the_seed_alone_settles_the_weights():
    first = weights(fit(seed=5))
    torch.rand(3)
    state = torch.get_rng_state()
    assert torch.equal(weights(fit(seed=5)), first)
    assert torch.equal(torch.get_rng_state(), state)
    assert not torch.equal(weights(fit(seed=6)), first)


def test_validation_rows_reach_neither_the_scaler_nor_the_weights():
    plain, changed = fit(epochs=1), fit(validation=[ROWS[136:260] * 3 + 1], epochs=1)
    assert torch.equal(weights(plain), weights(changed))
    scaled = changed.scaling.apply(ROWS[:200])
    np.testing.assert_allclose([scaled.min(axis=0), scaled.max(axis=0)], [[-1] * 6, [1] * 6])


def test_no_window_spans_two_runs():
    # Too short for an example of its own, so it could only act by being joined to its neighbour.
    piece = ROWS[40:60]
    assert torch.equal(weights(fit([piece, ROWS[:200], piece])), weights(fit([ROWS[:200]])))


def test_it_stops_early_and_keeps_the_best_epoch():
    fractions = []
    # The better it learns the pendulum, the worse it forecasts the pendulum's mirror image.
    mirrored = np.concatenate([ROWS[:64], -ROWS[64:80]])
    result = fit(validation=[mirrored], epochs=30, progress=lambda done, _: fractions.append(done))
    assert fractions == [epoch / 30 for epoch in range(1, result.best_epoch + 11)]
    assert len(fractions) < 30
    # With 18 epochs the first three run alike, and the patience ends four epochs sooner.
    assert torch.equal(weights(result), weights(fit(validation=[mirrored], epochs=18)))


def test_three_segments_with_a_constant_column_and_no_validation_are_enough():
    rows = np.column_stack([ROWS[:24, 0], np.full(24, 7.0)])
    result = fit([rows], [])
    assert np.isfinite(forecast(result, np.resize(rows, (1, 64, 2)))).all()


def test_too_few_rows_or_too_many_columns_are_refused():
    with pytest.raises(InputError, match=r"needs 24 training rows.*found 23"):
        fit([ROWS[:23], ROWS[30:50]])
    with pytest.raises(TooLargeError, match="at most 256 columns and found 257"):
        fit([np.zeros((100, 257))])
