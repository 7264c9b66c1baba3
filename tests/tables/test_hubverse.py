"""A FluSight file is one that the hub would take, or is refused."""

import csv
import io

import numpy as np
import pytest

from tests.tables.series import saturdays
from tvnn.errors import InputError
from tvnn.schemas.common import Notice, Series
from tvnn.schemas.forecast import ForecastResponse
from tvnn.series.frame import Frame
from tvnn.tables.hubverse import HUBVERSE_LEVELS, LOCATIONS, check_hubverse
from tvnn.tables.write import hubverse_file

LEVELS = (
    "0.01 0.025 0.05 0.1 0.15 0.2 0.25 0.3 0.35 0.4 0.45 0.5 "
    "0.55 0.6 0.65 0.7 0.75 0.8 0.85 0.9 0.95 0.975 0.99"
)
WEEKS = saturdays(12)
ADMISSIONS, VISITS = "wk inc flu hosp", "wk inc flu prop ed visits"


def response(name, times=WEEKS[4:8], columns=("value",), levels=HUBVERSE_LEVELS, scale=1):
    """Each quantile is (20 × its level − 3) × scale."""
    ones = np.ones((len(times), len(columns)))
    forecast = Series(columns=list(columns), values=ones.tolist(), time=times, id=name)
    quantiles = {str(level): (ones * (20 * level - 3) * scale).tolist() for level in levels}
    return ForecastResponse.model_construct(forecast=forecast, quantiles=quantiles, notices=[])


def history(*values, name="US"):
    rows = [[value] for value in values]
    series = Series(columns=["value"], values=rows, time=WEEKS[: len(rows)], id=name)
    return [Frame.from_series(series)[0]]


def submit(responses, frames=(), target=ADMISSIONS, column=None):
    text, notices = hubverse_file(responses, frames, target, column)
    return list(csv.DictReader(io.StringIO(text))), {each.code: each.message for each in notices}


def test_it_has_the_hubs_columns_levels_dates_and_whole_numbers():
    rows, notices = submit([response("01")])
    assert ",".join(rows[0]) == (
        "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value"
    )
    first = [WEEKS[4], ADMISSIONS, "0", WEEKS[4], "01", "quantile", "0.01", "0"]
    assert (list(rows[0].values()), notices) == (first, {})
    assert " ".join(row["output_type_id"] for row in rows[:23]) == LEVELS
    assert [int(row["value"]) for row in rows[:23]] == [0, 0, 0, 0, *range(17), 16, 17]
    assert [row["target_end_date"] for row in rows[::23]] == WEEKS[4:8]


def test_only_the_hubs_horizons_are_written_and_every_loss_is_named():
    rows, notices = submit(
        [
            response("01", WEEKS[6:12]),
            response("02", WEEKS[4:10]),
            response("04", WEEKS[2:8]),
            response("05", WEEKS[:4]),
            response("06", WEEKS[6:12], columns=("other",)),
        ]
    )
    horizons = {}
    for row in rows[::23]:
        horizons.setdefault(row["location"], []).append(int(row["horizon"]))
    assert horizons == {"01": [0, 1, 2, 3], "02": [-1, 0, 1, 2, 3], "04": [-1, 0, 1]}
    assert {row["reference_date"] for row in rows} == {WEEKS[6]}
    assert "out '05', '06', whose" in notices.pop("locations_left_out")
    assert "of '04', whose" in notices.pop("late_locations")
    assert list(notices) == ["horizons_left_out"]


def test_measurements_at_the_start_of_a_forecast_are_no_horizons():
    ragged = response("US", WEEKS[2:8])
    ragged.notices.append(Notice(code="ragged_end", message=""))
    assert submit([ragged], history(1, 2, 3, 4)) == submit([response("US", WEEKS[4:8])])
    with pytest.raises(InputError, match="`series`"):
        submit([ragged])


def test_codes_as_a_spreadsheet_saves_them_become_the_hubs():
    rows, notices = submit([response("1"), response("us"), response("72")])
    assert {row["location"] for row in rows} == {"01", "US", "72"}
    assert "'01', 'US'." in notices["locations_renamed"]


def test_the_locations_are_those_of_the_hubs_own_data(shared_data):
    with (shared_data / "series" / "flusight_hospital_admissions.csv").open() as file:
        assert {row["location"] for row in csv.DictReader(file)} == LOCATIONS


def test_proportions_keep_their_decimals_and_stay_within_0_and_1():
    rows, _ = submit([response("US", scale=0.1)], history(0.1, 0.5, None, 0.7), VISITS)
    values = [float(row["value"]) for row in rows[:23]]
    assert (values[0], values[11], values[-1]) == (0, pytest.approx(0.7), 1)


def test_counts_near_zero_are_still_counts():
    rows, _ = submit([response("US", scale=0.01)], history(0, 1, 0, 0))
    assert {row["value"] for row in rows} == {"0"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([response(None)],), "--id-column"),
        (([response("Alabama")],), "'Alabama'"),
        (([response("03")],), "'03'"),
        (([response("1"), response("01")],), "'01' has several"),
        (([response("US", ["2024-01-07", "2024-01-14"])],), "Saturdays"),
        (([response("US", [5, 6])],), "Saturdays"),
        (([response("US", columns=("flu", "rsv"))],), "one variable"),
        (([response("US", levels=(0.5,))],), "23 quantile levels"),
        (([response("US")], (), "wk flu hosp rate change"), "samples"),
        (([response("US")], (), "peak flu"), "'peak flu' is not one"),
        (([response("US", scale=0.001)],), f"below 1.*{VISITS}"),
        (([response("US")], history(0.01, 0.02)), f"holds 0.02.*{VISITS}"),
        (([response("US")], history(3, 7.5)), "holds 7.5"),
        (([response("US")], (), VISITS), "reach 7"),
        (([response("US", scale=0.01)], history(4.2, 0.3), VISITS), "holds 4.2.*percentages"),
    ],
)
def test_what_the_hub_would_not_take_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        submit(*arguments)


def test_data_that_cannot_give_a_submission_is_refused_before_any_forecast():
    with pytest.raises(InputError, match="'Ohio'"):
        check_hubverse(history(1, 2, name="Ohio"))
