import numpy as np
import pytest
import torch

from tests.series import frame, oscillator, trained
from tvnn.errors import InputError, TvnnError
from tvnn.schemas.training import TrainSettings
from tvnn.store import Store
from tvnn_forecast.inference.card import FORECAST_GRAPH
from tvnn_forecast.inference.forecaster import Query
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.training import export
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.train import train
from tvnn_forecast.training.trained import load_network

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(np.exp(3 + 1.5 * oscillator(np.full(700, 24), noise=0.15)))


@pytest.fixture(scope="module")
def neural():
    model = trained(frame(COUNTS[:400]), 6, steps=60)
    assert any(member.hidden for member in model.network.global_module.config.members)
    return model


def errors(model, values, origins, horizon):
    series = frame(values)
    made = model.forecaster().predict_many([Query(series.head(at), horizon) for at in origins])
    return np.array(
        [each.values - values[at : at + horizon] for each, at in zip(made, origins, strict=True)]
    )


def rmse(misses):
    return np.sqrt(np.square(misses).mean())


def test_a_seed_gives_one_model_and_another_seed_another(neural):
    torch.manual_seed(5)
    assert trained(frame(COUNTS[:400]), 6, steps=60).files == neural.files
    assert trained(frame(COUNTS[:400]), 6, steps=60, seed=1).files != neural.files


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_onnx_runtime_agrees_with_the_stored_torch_weights(neural, recipe, tmp_path):
    model = neural if recipe == "default" else trained(frame(COUNTS), 6, recipe=recipe, epochs=2)
    stored = model.publish(Store(tmp_path), "model")
    context = RNG.gamma(2, size=(5, model.card.context, 2)).astype("float32")
    clock = np.column_stack([np.arange(5.0), [20, 40, 70, 300, 900]])
    served = Graph((stored.path / FORECAST_GRAPH).read_bytes()).run(context=context, clock=clock)
    with torch.no_grad():
        eager = load_network(stored)(torch.tensor(context), torch.tensor(clock))
    for found, expected in zip(served, eager, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_graph_that_disagrees_with_torch_is_refused():
    class Branching(torch.nn.Module):
        def forward(self, context):  # Tracing keeps only the branch for a batch of one.
            return (context if len(context) == 1 else context + 1,)

    with pytest.raises(TvnnError, match="disagree"):
        export._checked(Branching(), {"context": torch.zeros(3, 4, 2)}, ("forecast",))


def test_progress_rises_to_one():
    seen = []
    train(
        [frame(COUNTS[:300])], TrainSettings(horizon=4, steps=5), lambda done, _: seen.append(done)
    )
    assert seen == sorted(seen) and len(seen) > 5 and seen[-1] == 1


def test_later_rows_bear_out_the_reported_skill_and_the_bands(neural):
    origins, series = range(400, 694, 3), frame(COUNTS)
    last_value = [COUNTS[at - 1] - COUNTS[at : at + 6] for at in origins]
    skill = 1 - rmse(errors(neural, COUNTS, origins, 6)) / rmse(last_value)
    assert skill > 0.6 and abs(skill - neural.card.validation.skill) < 0.1
    made = neural.forecaster().predict_many([Query(series.head(at), 6) for at in origins])
    low, high = np.swapaxes([each.quantiles for each in made], 0, 1)
    truth = np.array([COUNTS[at : at + 6] for at in origins])
    assert 0.72 < ((low <= truth) & (truth <= high)).mean() < 0.92
    assert (high - low)[truth > 60].mean() > 2 * (high - low)[truth < 10].mean()


def test_the_dmd_module_adapts_to_a_period_that_training_never_saw():
    values = oscillator(np.r_[np.full(400, 30), np.full(200, 13)])
    both, without = (trained(frame(values[:400]), 12, use_local=on) for on in (True, False))
    alone = trained(frame(values[:400]), 12, use_global=False)
    origins = range(450, 588, 7)
    assert rmse(errors(both, values, origins, 12)) < 0.1
    assert rmse(errors(alone, values, origins, 12)) < 0.1
    assert rmse(errors(without, values, origins, 12)) > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_is_forecast_about_as_well_as_by_its_last_value(seed):
    values = np.random.default_rng(seed).normal(size=(60 + 80 * seed, 2)).cumsum(axis=0)
    cut = int(0.8 * len(values))
    origins = range(cut, len(values) - 5)
    last_value = [values[at - 1] - values[at : at + 6] for at in origins]
    model = trained(frame(values[:cut]), 6)
    assert rmse(errors(model, values, origins, 6)) < 1.1 * rmse(last_value)


def test_no_window_crosses_a_boundary_or_a_long_gap():
    first = np.r_[np.arange(30), np.full(10, np.nan), 50 + np.arange(30)]
    corpus = Corpus.of([frame(first), frame(100 + np.arange(30))])
    origins = corpus.origins(1000, known=1, ahead=1)
    future, measured = corpus.future(origins, 8)
    windows = np.concatenate([corpus.past(origins, 16), future], axis=1)[..., 0]
    assert set(np.diff(windows).flat) == {0, 1}
    assert np.array_equal(measured[..., 0], np.diff(windows)[:, -8:] == 1)


def test_no_window_holds_a_value_interpolated_from_after_its_origin():
    values = np.column_stack([np.arange(20.0), np.arange(20.0)])
    values[10:13, 0], values[13:, 0] = np.nan, 1000
    past = Corpus.of([frame(values)]).past(np.array([11]), 4)
    assert past[0].T.tolist() == [[8, 9, 9, 9], [8, 9, 10, 11]]


def test_a_panel_forecasts_each_subject_and_one_that_it_has_not_seen():
    ramps = [frame(start + np.arange(60), str(start)) for start in (1, 100, 400)]
    forecaster = trained([*ramps[:2], frame([5], "B")], 4).forecaster()
    *made, refused = forecaster.predict_many([Query(f, 4) for f in (*ramps, frame([5], "B"))])
    for ramp, prediction in zip(ramps, made, strict=True):
        np.testing.assert_allclose(prediction.values, ramp.values[-4:] + 4, atol=0.05)
    assert "'B' has 1 usable row" in str(refused) and f"{forecaster.card.min_rows}" in str(refused)


def test_a_short_wide_table_is_fitted_at_low_rank_in_closed_form():
    waves = 100 + 30 * np.sin(2 * np.pi * np.arange(42)[:, None] / 12 + RNG.uniform(0, 7, 2000))
    values = waves + RNG.normal(scale=8, size=waves.shape)
    model = trained(frame(values[:36]), 6, steps=None)
    members = model.network.global_module.config.members
    assert any(member.rank for member in members) and not any(m.hidden for m in members)
    assert rmse(errors(model, values, [36], 6)) < 12


def test_too_few_rows_says_how_many_are_needed():
    with pytest.raises(InputError, match=r"at least 12 rows.* 7 rows"):
        trained(frame(np.arange(7)), 2)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_gappy_panel_trains_and_gives_finite_ordered_quantiles(seed):
    rng = np.random.default_rng(seed)
    columns, frames = rng.integers(1, 5), []
    for subject in range(rng.integers(1, 4)):
        rows = rng.integers(14, 90) if subject == 0 else rng.integers(1, 30)
        values = rng.choice(
            [rng.poisson(0.3, (rows, columns)), rng.standard_cauchy((rows, columns))]
        )
        values = values * 10.0 ** rng.integers(-30, 30)
        values[1:-1][rng.random((max(0, rows - 2), columns)) < 0.15] = np.nan
        frames.append(frame(values, str(subject)))
    horizon = int(rng.integers(1, 40))
    made = trained(frames, horizon).forecaster().predict(frames[0], horizon, (0.9, 0.01, 0.5))
    assert np.isfinite(made.quantiles).all() and (np.diff(made.quantiles, axis=0) >= 0).all()
