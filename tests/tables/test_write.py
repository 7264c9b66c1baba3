import csv
import io

import numpy as np

from tests.tables.series import frame_of, only_series, saturdays
from tvnn.schemas.common import Series
from tvnn.schemas.forecast import ForecastResponse
from tvnn.tables.write import forecast_csv, frame_csv


def response(name, times, columns, levels):
    """The forecast is 1, and each quantile is 20 × its level − 3."""
    ones = np.ones((len(times), len(columns)))
    forecast = Series(columns=list(columns), values=ones.tolist(), time=times, id=name)
    quantiles = {str(level): (ones * (20 * level - 3)).tolist() for level in levels}
    return ForecastResponse.model_construct(forecast=forecast, quantiles=quantiles)


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def test_forecasts_stay_under_their_own_names_and_text_stays_text():
    first = response("@cmd", [7], columns=("=1+1",), levels=(0.1,))
    second = response("B", [7], columns=("<b>x</b>", "=1+1"), levels=(0.1,))
    assert rows_of(forecast_csv([first, second])) == [
        ["id", "time", "'=1+1", "<b>x</b>", "'=1+1_q0.1", "<b>x</b>_q0.1"],
        ["'@cmd", "7", "1.0", "", "-1.0", ""],
        ["B", "7", "1.0", "1.0", "-1.0", "-1.0"],
    ]


def test_a_written_frame_reads_back_equal(read):
    values = [[1e-9, -2.5], [None, 1e12], [0.1 + 0.2, 4]]
    frame, _ = frame_of(values, saturdays(3), columns=["=1+1", "a, b"])
    assert only_series(read(frame_csv(frame))) == frame.to_series()
