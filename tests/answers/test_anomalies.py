"""The rows that earlier rows did not lead one to expect."""

import numpy as np
import pandas as pd
import pytest

import tvnn
from benchmarks.anomalies import SETTINGS
from benchmarks.reporting import Reporting
from tvnn.errors import InputError


def find(values, **options):
    table = pd.DataFrame({"week": np.arange(len(values)), "cases": values})
    return tvnn.anomalies(table, progress=False, **options)


def times(result):
    return [each.time for each in result.anomalies]


def counts(mean, rows=80, seed=0):
    return np.random.default_rng(seed).poisson(mean, rows).astype(float)


@pytest.mark.parametrize("name", ["Weekly, about 5", "Weekly, about 20"])
def test_seasonal_counts_raise_few_alarms_and_their_outbreaks_are_found_at_once(name):
    setting, false, found = SETTINGS[name], [], []
    for quiet, raised, starts in map(setting.draw, range(200, 207)):
        false.append(np.mean(setting.flags(quiet) != 0))
        flags = setting.flags(raised)
        found += [flags[start : start + 2].max() > 0 for start in starts]
    assert np.mean(false) <= 0.02 and np.mean(found) >= 0.9


def test_a_sustained_outbreak_stays_flagged_and_does_not_hide_the_next():
    values = counts(20)
    values[40:48] += 60
    values[42], values[55] = np.nan, 75
    found = find(values)
    assert times(found) == [40, 41, 43, 44, 45, 46, 47, 55]
    assert all(each.low < 20 < each.high < each.value for each in found.anomalies)
    assert not found.new_levels
    assert times(find(values, start=45)) == [45, 46, 47, 55]


def test_all_six_weeks_of_the_outbreak_file_are_flagged(shared_data):
    file = shared_data / "faults" / "sustained_outbreak.csv"
    found = times(tvnn.anomalies(file))
    assert found[-6:] == pd.read_csv(file).iloc[-6:, 0].tolist()
    assert len(found) - 6 <= 0.02 * 142


@pytest.mark.parametrize("level", [15, 240])
def test_a_lasting_level_is_accepted_and_said_to_be_one(level):
    found = find(np.append(counts(70, 50), counts(level, 40, seed=1)))
    assert times(found) == list(range(50, 62))
    [new] = found.new_levels
    assert (new.start, new.accepted, new.value) == (50, 61, pytest.approx(level, rel=0.15))
    assert "new level from '50'" in found.notices[-1].message


@pytest.mark.parametrize("values", [counts(0.1), np.full(40, 2.5), np.arange(40) * 0.7])
def test_nothing_is_found_where_nothing_happens(values):
    found = find(values)
    assert (found.anomalies, found.judged) == ([], len(values) - 8)
    assert found.to_frame().empty and found.plot().axes


def test_a_band_comes_from_earlier_rows_alone():
    values = counts(20)
    values[30:33] = 70
    changed = np.append(values[:32], 5 * values[32:])
    assert find(values).anomalies[:2] == find(changed).anomalies[:2] != []


def test_rows_that_are_still_filling_in_are_no_fall_and_can_show_a_rise():
    versions = Reporting(500, mean_delay=1.5, days=7).versions(60, seed=0)
    newest = versions["date"].max()

    def last_flag(table, **options):
        found = tvnn.anomalies(table, start=newest, **options).anomalies
        return found and np.sign(found[-1].value - found[-1].expected)

    assert (last_flag(versions), last_flag(versions, nowcast=False)) == ([], -1)
    versions.loc[versions["date"] == newest, "cases"] *= 3
    assert last_flag(versions) == 1


def test_a_short_series_and_a_wrong_level_are_refused():
    with pytest.raises(InputError, match="at least 8 earlier ones"):
        find(counts(20, 8))
    with pytest.raises(InputError, match="`level` is 99"):
        find(counts(20), level=99)
