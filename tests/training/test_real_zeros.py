"""Zeros that keep coming back are forecast as zeros, and the days between them are not."""

import numpy as np
import pandas as pd
import pytest

from tests.series import trained
from tvnn.tables.read import read_table
from tvnn_forecast.inference.pipeline import Query, forecast_one


@pytest.mark.parametrize("open_days", [(2,), (0, 1, 2, 3, 4)])
def test_closed_days_are_forecast_as_zeros_from_any_weekday(open_days):
    days = pd.date_range("2025-02-03", periods=63)
    counts = np.random.default_rng(0).poisson(900, len(days)) * days.day_of_week.isin(open_days)
    (frame,) = read_table(pd.DataFrame({"visits": counts}, index=days)).frames
    forecaster = trained(frame.head(56), 7).forecaster()
    for rows in range(50, 57):
        made = forecast_one(forecaster, Query(frame.head(rows), 7))
        is_open = counts[rows : rows + 7] > 0
        np.testing.assert_allclose(made.values[:, 0], 900 * is_open, atol=120)
        assert (np.ptp(made.quantiles, axis=0)[is_open] > 5).all()
