"""`tvnn.sktime.TVNNForecaster` keeps sktime's contract, and gives `tvnn.forecast`'s numbers."""

import numpy as np
import pandas as pd
import pytest
from sktime.utils import check_estimator

import tvnn
from tests.library.panels import counts
from tvnn.errors import InputError
from tvnn.sktime import TVNNForecaster


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")  # Its own code warns.
def test_it_passes_a_part_of_the_checks_of_sktime():
    """All of them take a minute: `check_estimator(TVNNForecaster)`."""
    names = ["constructor", "fit_idempotent", "persistence_via_pickle"]
    names += ["hierarchical_with_exogenous", "predict_quantiles"]
    tests = [f"test_{name}" for name in names]
    results = check_estimator(TVNNForecaster(), True, tests, verbose=False)
    assert {name.split("[")[0] for name in results} == {*tests}


def test_a_panel_gets_the_quantiles_of_tvnn_from_its_last_time():
    table = counts(3).drop(index=[58, 59])  # The series 101 ends two weeks early.
    y = table.assign(ds=table["ds"].dt.to_period("W-SAT")).set_index(["unique_id", "ds"])
    found = TVNNForecaster().fit(y).predict_quantiles([1, 3], alpha=[0.2, 0.9])
    weeks = y.index.get_level_values("ds").max() + np.array([1, 3])
    assert found.index.tolist() == [(id, week) for id in (100, 101, 102) for week in weeks]
    expected = tvnn.forecast(y, 5, quantiles=[0.2, 0.9]).quantiles[0.9].loc[found.index, "y"]
    np.testing.assert_allclose(found["y", 0.9], expected, rtol=1e-4)


def test_x_holds_known_drivers():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"holiday": np.append(random.random(200) < 0.2, [0, 1, 0]).astype(float)})
    y = (100 - 40 * X["holiday"] + random.normal(0, 1, 203))[:200].rename("visits")
    forecaster = TVNNForecaster().fit(y, X[:200])
    np.testing.assert_allclose(forecaster.predict([1, 2, 3], X[200:]), [100, 60, 100], atol=3)
    with pytest.raises(InputError, match="fitted with drivers"):
        forecaster.predict([1])
