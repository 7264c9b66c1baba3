import numpy as np
import pytest
import torch

from tests.series import frame
from tvnn.errors import InputError
from tvnn_forecast import weights
from tvnn_forecast.inference.loading import load_pretrained
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.network import TVNN, load_network
from tvnn_forecast.model.served import ServedNetwork
from tvnn_forecast.pretraining.batches import batches
from tvnn_forecast.pretraining.corpus import Pool
from tvnn_forecast.pretraining.optimiser import Soap
from tvnn_forecast.pretraining.plan import Plan
from tvnn_forecast.pretraining.pretrain import fit, pretrain


@torch.no_grad()
def score(network):
    [step_batches] = batches(np.random.default_rng(123), 1)
    return np.mean([batch.loss(network)[1] for batch in step_batches])


@pytest.mark.parametrize("longest", [64, 256, 1024])
def test_simulations_are_finite_varied_and_seeded(longest):
    one, again, other = (Pool(np.random.default_rng(seed), 60, longest) for seed in (0, 0, 1))
    assert np.isfinite(one.values).all() and (np.ptp(one.values, axis=2) > 0).mean() > 0.98
    assert np.array_equal(one.values, again.values) and not np.allclose(one.values, other.values)
    context, *_, future = one.sample(np.random.default_rng(0), 200, 4, 4, longest)
    assert np.isfinite(context).sum(axis=2).min() >= 4 and np.isfinite(future).all()


def test_a_few_steps_lower_the_loss_and_give_a_forecaster(tmp_path):
    pretrain(tmp_path, Plan(steps=20), "cpu")
    torch.manual_seed(0)
    assert score(load_network()) < score(load_network(tmp_path)) < score(TVNN()) - 0.05
    made = forecast_one(load_pretrained(tmp_path), Query(frame([3, 4, 5, 4, 3, 4]), 2))
    assert 2 < made.values.min() <= made.values.max() < 6


def test_soap_fits_a_regression_in_the_eigenbasis_of_its_inputs():
    torch.manual_seed(0)
    axes = torch.linalg.qr(torch.randn(6, 6))[0]
    mixing = axes * torch.logspace(0, -1.2, 6)[:, None]
    wanted, matrix = torch.randn(6, 3), torch.zeros(6, 3, requires_grad=True)
    optimiser = Soap([matrix])
    for step in range(600):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 600)
        optimiser.zero_grad()
        misses = torch.randn(64, 6) @ mixing @ (matrix - wanted) + 0.2 * torch.randn(64, 3)
        misses.square().mean().backward()
        optimiser.step()
    assert (matrix - wanted).abs().mean() < 0.1
    assert (axes @ optimiser.state[matrix]["left"]).abs().amax(dim=1).min() > 0.9


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr("tvnn_forecast.pretraining.pretrain.CHECKPOINT_STEPS", 1)
    plan, told = Plan(steps=3), []

    def interrupt(done, stage):
        raise KeyboardInterrupt

    whole = fit(plan, tmp_path / "whole", "cpu", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        fit(plan, tmp_path / "broken", "cpu", interrupt)
    resumed = fit(plan, tmp_path / "broken", "cpu", lambda done, _: told.append(done))
    assert told == [2 / 3, 1]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match="other settings"):
        fit(Plan(steps=3, seed=1), tmp_path / "broken", "cpu", interrupt)


@pytest.mark.parametrize(("columns", "rows", "steps"), [(1, 64, 1), (3, 320, 12), (8, 1024, 64)])
@torch.no_grad()
def test_the_shipped_graph_agrees_with_the_shipped_weights_in_torch(columns, rows, steps):
    rng = np.random.default_rng(rows)
    context, calendar, signed, _ = Pool(rng, 1, rows).sample(rng, 24 // columns, columns, 4, rows)
    inputs = {
        "values": context.astype(float),
        "calendar": calendar,
        "steps": np.arange(steps),
        "scores": np.array([-3, -0.5, 0, 1.28]),
        "signed": signed.reshape(-1, 1),
    }
    found = Graph((weights.FOLDER / weights.GRAPH).read_bytes()).run(**inputs)
    expected = ServedNetwork(load_network())(*map(torch.from_numpy, inputs.values()))
    ranges = (np.nanmax(context, axis=2) - np.nanmin(context, axis=2)).ravel()
    gaps = np.abs(found[0] - expected[0].numpy()).max(axis=(1, 2)) / (ranges + 1e-30)
    assert gaps.max() < 1e-2 and np.median(gaps) < 1e-3
    np.testing.assert_array_equal(found[3], expected[3])


@torch.no_grad()
def test_padding_before_a_series_changes_nothing():
    rng = np.random.default_rng(0)
    context, calendar, *_ = Pool(rng, 1, 64).sample(rng, 8, 2, 4, 64)
    padded = np.pad(context, ((0, 0), (0, 0), (448, 0)), constant_values=np.nan)
    short, long = (
        load_network()(torch.tensor(each).double(), torch.tensor(calendar), torch.arange(64))[0]
        for each in (context, padded)
    )
    torch.testing.assert_close(short, long, atol=5e-3, rtol=5e-3)


def test_the_shipped_files_are_under_ten_megabytes():
    assert sum(file.stat().st_size for file in weights.FOLDER.glob("*.*")) < 10e6
