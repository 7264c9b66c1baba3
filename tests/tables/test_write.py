import csv
import io

import numpy as np
import pytest

from tests.tables.series import frame_of, only, saturdays
from tvnn.errors import InputError
from tvnn.schemas.common import Series
from tvnn.schemas.forecast import ForecastResponse
from tvnn.tables.hubverse import late_notices
from tvnn.tables.write import HUBVERSE_LEVELS, check_hubverse, forecast_csv, frame_csv, hubverse_csv

LEVELS = (
    "0.01 0.025 0.05 0.1 0.15 0.2 0.25 0.3 0.35 0.4 0.45 0.5 "
    "0.55 0.6 0.65 0.7 0.75 0.8 0.85 0.9 0.95 0.975 0.99"
)


def response(name, times, columns=("value",), levels=HUBVERSE_LEVELS):
    """The forecast is 1, and each quantile is 20 × its level − 3."""
    ones = np.ones((len(times), len(columns)))
    forecast = Series(columns=list(columns), values=ones.tolist(), time=times, id=name)
    quantiles = {str(level): (ones * (20 * level - 3)).tolist() for level in levels}
    return ForecastResponse.model_construct(forecast=forecast, quantiles=quantiles)


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def test_a_submission_has_the_hubs_columns_levels_dates_and_whole_numbers():
    weeks = saturdays(4)
    header, *rows = rows_of(hubverse_csv([response("01", weeks[2:]), response("US", weeks[:3])]))
    assert ",".join(header) == (
        "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value"
    )
    assert rows[0] == [weeks[2], "wk inc flu hosp", "0", weeks[2], "01", "quantile", "0.01", "0"]
    assert " ".join(row[6] for row in rows[:23]) == LEVELS
    assert [int(row[7]) for row in rows[:23]] == [0, 0, 0, 0, *range(17), 16, 17]
    assert [(row[0], row[2], row[4]) for row in rows[::23]] == [
        (weeks[2], horizon, location)
        for horizon, location in (("0", "01"), ("1", "01"), ("-1", "US"), ("0", "US"))
    ]


@pytest.mark.parametrize(
    ("forecast", "cause"),
    [
        (response(None, saturdays(2)), "--id-column"),
        (response("US", ["2024-01-07", "2024-01-14"]), "Saturdays"),
        (response("US", [5, 6]), "Saturdays"),
        (response("US", saturdays(2), columns=("flu", "rsv")), "one variable"),
        (response("US", saturdays(2), levels=(0.5,)), "23 quantile levels"),
    ],
)
def test_what_is_not_a_submission_is_refused(forecast, cause):
    with pytest.raises(InputError, match=cause):
        hubverse_csv([forecast])


def test_data_that_cannot_give_a_submission_is_refused_before_training():
    with pytest.raises(InputError, match="--id-column"):
        check_hubverse([frame_of([1, 2], saturdays(2))[0]])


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
    assert only(read(frame_csv(frame))) == frame.to_series()


def test_a_location_that_reports_late_is_named():
    weeks = saturdays(6)
    current, late = response("01", weeks[4:]), response("72", weeks[:2])
    assert late_notices([current]) == []
    (notice,) = late_notices([current, late])
    assert "'72'" in notice.message
    assert "'01'" not in notice.message
