import numpy as np
import pytest
import torch

from tests.series import codes, frame, oscillator, trained
from tvnn.errors import InputError, TvnnError
from tvnn.schemas.training import TrainSettings
from tvnn_forecast.examples.simulate import simulate
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.card import FORECAST_GRAPH
from tvnn_forecast.inference.loading import forecaster_from, load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.network import load_network
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.training.export import network_graph
from tvnn_forecast.training.train import UNSTORED, train

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(np.exp(3 + 1.5 * oscillator(np.full(700, 24), noise=0.15)))
LORENZ = simulate("gene", 1500, 1).values


@pytest.fixture(scope="module")
def tuned():
    return trained(frame(COUNTS[:400]), 6, steps=60)


@pytest.fixture(scope="module")
def lawful():
    return trained(frame(LORENZ[:1200]), 12, steps=500).forecaster()


def forecasts(forecaster, values, origins, horizon):
    """The medians and the 80% bands, each [origins, steps, columns]; and the truth."""
    made = [*pipeline.forecast(forecaster, [Query(frame(values[:at]), horizon) for at in origins])]
    low, high = np.swapaxes([each.quantiles for each in made], 0, 1)
    truth = np.array([values[at : at + horizon] for at in origins])
    return np.array([each.values for each in made]), low, high, truth


def error(*asked):
    median, _, _, truth = forecasts(*asked)
    return np.sqrt(np.square(median - truth).mean())


def test_a_seed_gives_one_model_and_another_seed_another(tuned):
    torch.manual_seed(5)
    assert trained(frame(COUNTS[:400]), 6, steps=60).files == tuned.files
    assert trained(frame(COUNTS[:400]), 6, steps=60, seed=1).files != tuned.files


def test_a_graph_that_disagrees_with_torch_is_refused():
    class Branching(torch.nn.Module):
        def forward(self, context):  # Tracing keeps only the branch for a batch of one.
            return (context + 1 if len(context) == 1 else context + 2,)

    graph = trace(Branching(), {"context": torch.zeros(1, 4, 2)}, ["out"], {"context": ["batch"]})
    check(Branching(), Graph(graph).run, {"context": torch.ones(1, 4, 2)})
    with pytest.raises(TvnnError, match="disagree"):
        check(Branching(), Graph(graph).run, {"context": torch.ones(3, 4, 2)})


def test_progress_rises_to_one():
    seen = []
    train([frame(COUNTS[:99])], TrainSettings(horizon=4, steps=5), lambda at, _: seen.append(at))
    assert seen == sorted(seen) and len(seen) > 4 and seen[-1] == 1


def test_later_rows_bear_out_the_reported_scores_and_the_bands(tuned):
    asked, scores = (COUNTS, range(400, 694, 3), 6), tuned.card.validation
    median, low, high, truth = forecasts(tuned.forecaster(), *asked)
    last_value = np.sqrt(np.square(COUNTS[399:693:3, None] - truth).mean())
    assert 1 - error(tuned.forecaster(), *asked) / last_value == pytest.approx(
        scores.skill, abs=0.1
    )
    gain = (
        1 - np.abs(median - truth).mean() / np.abs(forecasts(load_base(), *asked)[0] - truth).mean()
    )
    assert gain == pytest.approx(scores.gain, abs=0.06)
    assert 0.72 < ((low <= truth) & (truth <= high)).mean() < 0.92


def test_the_coupled_operator_learns_a_law_and_the_card_says_so(lawful):
    asked = LORENZ, range(1200, 1488, 9), 12
    assert error(lawful, *asked) < 0.3 * error(load_base(), *asked)
    assert lawful.card.coupled_rank == 3 and lawful.card.validation.gain > 0.4


def test_a_request_that_breaks_the_law_is_left_to_the_network(lawful):
    asked = LORENZ[:, [2, 0, 1]], range(1200, 1488, 9), 12
    assert error(lawful, *asked) < 1.1 * error(load_base(), *asked)


def test_a_request_far_quieter_than_training_is_left_to_the_network():
    angles = np.arange(500)[:, None] / 4 + [0, 1.5]
    wave = np.sin(angles) + np.random.default_rng(0).normal(scale=0.02, size=angles.shape)
    model, quiet = trained(frame(10 + wave[:400]), 12).forecaster(), frame(10 + wave / 100)
    ours, theirs = (
        np.ptp(forecast_one(f, Query(quiet, 12)).quantiles, axis=0) for f in (model, load_base())
    )
    assert model.card.coupled_rank and ours.mean() < 1.1 * theirs.mean()


@pytest.mark.parametrize("values", [np.full(30, 5.0), np.zeros(30)])
def test_rows_that_can_test_nothing_leave_the_pretrained_model_as_it_is(values):
    card = trained(frame(values), 4).card
    assert card.summary == "tvnn/base, unchanged." and card.validation.skill is None


def test_empty_rows_are_not_counted_in_the_held_out_shares():
    values = np.r_[COUNTS[:60, 0], np.full(300, np.nan), COUNTS[60:120, 0]]
    assert trained(frame(values), 4).card.validation.origins >= 20


def test_other_units_in_each_column_give_the_same_forecast(lawful):
    noisy, units = LORENZ + RNG.normal(scale=0.002, size=LORENZ.shape), [1 / 18, 1e9, 1e-12]
    same, other = (forecast_one(lawful, Query(frame(noisy * each), 12)) for each in (1, units))
    assert not np.allclose(
        same.values, forecast_one(load_base(), Query(frame(noisy), 12)).values, atol=0.1
    )
    np.testing.assert_allclose(other.quantiles / units, same.quantiles, atol=1e-3)


@pytest.mark.parametrize("age", [5, 40])
@pytest.mark.parametrize("wrong", [-1, -999, 9999])
def test_one_wrong_cell_in_a_request_hardly_counts(tuned, wrong, age):
    spoiled = COUNTS.astype(float)
    spoiled[-age, 0] = wrong
    clean, made = (
        forecast_one(tuned.forecaster(), Query(frame(each), 6)) for each in (COUNTS, spoiled)
    )
    np.testing.assert_allclose(made.values, clean.values, rtol=0.1, atol=1)
    assert "cell_ignored" in codes(made)


def test_wrong_cells_in_the_training_file_hardly_count(tuned):
    spoiled = COUNTS[:400].astype(float)
    spoiled[[100, 370], [0, 1]] = 99_999, -999
    model, asked = trained(frame(spoiled), 6, steps=60), (COUNTS, range(400, 694, 3), 6)
    assert error(model.forecaster(), *asked) < 1.05 * error(tuned.forecaster(), *asked)
    assert model.card.validation.skill == pytest.approx(tuned.card.validation.skill, abs=0.05)


def test_where_nothing_is_kept_the_forecasts_are_those_of_the_pretrained_model():
    walk = frame(np.random.default_rng(1).normal(size=(150, 2)).cumsum(axis=0))
    model = trained(walk, 6)
    assert model.card.summary.startswith("tvnn/base, unchanged") and model.card.validation.gain == 0
    ours, theirs = (
        forecast_one(each, Query(walk, 70)) for each in (model.forecaster(), load_base())
    )
    np.testing.assert_array_equal(ours.quantiles, theirs.quantiles)


@pytest.mark.parametrize("seed", range(3))
def test_tuning_on_a_random_walk_does_little_harm(seed):
    values = np.random.default_rng(seed).normal(size=(400, 2)).cumsum(axis=0)
    model, asked = (
        trained(frame(values[: 60 + 80 * seed]), 6, steps=100),
        (values, range(250, 394), 6),
    )
    assert error(model.forecaster(), *asked) < 1.1 * error(load_base(), *asked)


def test_a_handful_of_forecasts_is_no_reason_to_tune():
    rise = np.random.default_rng(0).poisson(1 + 200 * np.exp(-(((np.arange(20) - 32) / 9) ** 2)))
    for values in rise, np.eye(20)[[2, 5, 6]].sum(axis=0):
        assert trained(frame(values), 4, steps=100).card.summary == "tvnn/base, unchanged."


def test_a_module_that_is_switched_off_has_no_weight():
    values = oscillator(np.r_[np.full(200, 30), np.full(100, 13)])
    without, alone = (
        trained(frame(values[:200]), 6, **{off: False}).forecaster()
        for off in ("use_local", "use_global")
    )
    weights = [
        forecast_one(each, Query(frame(values), 6)).response().diagnostics.local_weight
        for each in (without, alone)
    ]
    assert weights == pytest.approx([0, 1], abs=1e-6)
    assert "DMD module switched off" in without.card.summary
    assert error(alone, values, range(260, 294, 5), 6) < 0.2


def test_a_horizon_past_one_run_is_said_at_once():
    assert "horizon_extended" in codes(trained(frame(COUNTS[:99]), 72))
    assert not codes(trained(frame(COUNTS[:99]), 64))


def test_a_panel_forecasts_each_subject_and_one_that_it_has_not_seen():
    ramps = [frame(start + np.arange(60), str(start)) for start in (1, 100, 400)]
    forecaster = trained([*ramps[:2], frame([5], "B")], 4).forecaster()
    *made, refused = [
        *pipeline.forecast(forecaster, [Query(f, 4) for f in (*ramps, frame([5], "B"))])
    ]
    for ramp, prediction in zip(ramps, made, strict=True):
        np.testing.assert_allclose(prediction.values, ramp.values[-4:] + 4, rtol=0.01)
    assert "'B' has 1 usable row" in str(refused) and f"{forecaster.card.min_rows}" in str(refused)


def test_a_short_wide_table_is_forecast_near_its_noise():
    waves = 100 + 30 * np.sin(2 * np.pi * np.arange(42)[:, None] / 12 + RNG.uniform(0, 7, 500))
    values = waves + RNG.normal(scale=8, size=waves.shape)
    assert error(trained(frame(values[:36]), 6).forecaster(), values, [36], 6) < 12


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
    made = forecast_one(
        trained(frames, horizon).forecaster(), Query(frames[0], horizon, (0.9, 0.01, 0.5))
    )
    assert np.isfinite(made.quantiles).all() and (np.diff(made.quantiles, axis=0) >= 0).all()


def test_a_tuned_graph_gives_the_pretrained_forecast_and_then_the_tuned_one():
    start, tuned = load_network().combination, load_network().combination
    for value in tuned.parameters():
        value.data += 0.01 * torch.linspace(-1, 1, value.numel()).reshape(value.shape)
    frames = [frame(COUNTS[:99])]
    model = trained(frames, 4)
    files = (
        model.files | {FORECAST_GRAPH: network_graph(*h)} for h in [(start, tuned), (tuned, None)]
    )
    both, alone = (forecaster_from(UNSTORED, model.card, each) for each in files)
    inputs = {name: each[None] for name, each in both.context(frames[0]).inputs.items()}
    asked = inputs | {"signed": np.zeros((1, 2), bool)}, 4, (0.2,)
    heads = [run.quantiles for f in (both, load_base(), alone) for run in f._run_network(*asked)]
    np.testing.assert_allclose(heads[:2], heads[2:], rtol=1e-5)
    assert not np.allclose(*heads[:2], rtol=1e-3)
