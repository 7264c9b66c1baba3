"""Files that hold several versions of each row, as totals or as increments."""

import numpy as np
import pandas as pd
import pytest

import tvnn
from benchmarks.reporting import Reporting
from tvnn.errors import InputError
from tvnn.series.frame import Frame


def history(frame):
    """[versions, rows]: the first column in each version."""
    numbers = np.arange(len(frame.versions.dates))[:, None]
    return frame.versions.at(frame.axis.ticks, numbers)[..., 0]


def as_increments(totals):
    """With no row where nothing was reported, as registers export them."""
    count = totals["cases"] - totals.groupby("date")["cases"].shift(fill_value=0)
    table = {"reference_date": totals["date"], "report_date": totals["as_of"], "count": count}
    return pd.DataFrame(table)[count != 0]


@pytest.mark.parametrize(
    "process",
    [Reporting(), Reporting(3), Reporting(50, 0.5, days=7, retracted=0.4)],
    ids=["daily", "small counts", "weekly and revised down"],
)
def test_totals_and_increments_are_told_apart_and_give_the_same_versions(process):
    totals = process.versions(60, seed=1)
    expected = tvnn.read(totals).frames[0]
    named_alike = totals.set_axis(["report_date", "reference_date", "count"], axis="columns")
    for table in (as_increments(totals), named_alike):
        [frame] = tvnn.read(table.sample(frac=1, random_state=0)).frames
        assert frame.axis.times() == expected.axis.times()
        assert np.array_equal(frame.values, expected.values)
        kept = np.isin(expected.versions.labels, frame.versions.labels)
        assert np.array_equal(history(frame), history(expected)[kept], equal_nan=True)


def test_the_option_overrules_what_the_values_suggest():
    totals = Reporting().versions(20, seed=0)
    [frame] = tvnn.read(totals, versions="increments").frames
    assert frame.values[:, 0].tolist() == totals.groupby("date")["cases"].sum().tolist()


def test_each_location_and_variable_of_a_long_table_keeps_its_own_versions():
    parts = {
        (place, name): Reporting().versions(30, seed)
        for seed, (place, name) in enumerate(
            [("A", "flu"), ("A", "rsv"), ("B", "flu"), ("B", "rsv")]
        )
    }
    table = pd.concat(parts, names=["location", "variable"]).reset_index(level=[0, 1])
    data = tvnn.read(table.reset_index(drop=True))
    for (place, name), part in parts.items():
        found = history(data[place].frames[0].select([name]))
        assert np.array_equal(found, history(tvnn.read(part).frames[0]), equal_nan=True)


def test_a_report_date_with_no_triangle_is_still_the_time():
    days = pd.date_range("2024-01-01", periods=20)
    table = pd.DataFrame({"report_date": days, "sent": days + pd.Timedelta(days=1), "n": range(20)})
    assert tvnn.read(table).layout.time_columns == ("report_date",)


def test_versions_that_are_only_numbered_are_dated_by_their_newest_rows():
    dated = Reporting().versions(30, seed=0)
    numbered = dated.assign(version=dated["as_of"].rank(method="dense")).drop(columns="as_of")
    first, second = (tvnn.read(each).frames[0].versions for each in (dated, numbered))
    assert first.dates.tolist() == second.dates.tolist()


@pytest.mark.parametrize(
    ("row", "code", "words"),
    [
        ("2024-01-03,2024-01-02,9", "conflicting_versions", "rows 6 and 8"),
        ("2024-01-02,2024-01-03,9", "version_before_row", "in row 8."),
    ],
)
def test_a_version_that_cannot_be_right_is_refused_by_its_rows(tmp_path, row, code, words):
    rows = [f"2024-01-0{v},2024-01-0{d},{v + d}" for v in (1, 2, 3) for d in range(1, v + 1)]
    (file := tmp_path / "cases.csv").write_text("\n".join(["as_of,date,cases", *rows, row]))
    with pytest.raises(InputError, match=words) as refused:
        tvnn.read(file)
    assert refused.value.code == code


@pytest.mark.parametrize("options", [{}, {"step": "2d"}])
def test_one_location_whose_versions_disagree_costs_the_others_no_forecast(options):
    table = pd.concat([Reporting().versions(20, seed).assign(site=seed) for seed in range(3)])
    result = tvnn.forecast(pd.concat([table, table.tail(1).assign(cases=9999)]), 2, **options)
    assert (result.ids, result.errors["2"].code) == (["0", "1"], "conflicting_versions")


def test_a_row_with_no_report_date_is_named():
    table = as_increments(Reporting().versions(20, seed=0)).reset_index(drop=True)
    table.loc[5, "report_date"] = pd.NaT
    with pytest.raises(InputError, match="no version in row 7, column 'report_date'"):
        tvnn.read(table)


def test_the_equal_rows_of_a_line_list_are_added_up():
    table = as_increments(Reporting(8).versions(30, seed=0))
    cases = table.loc[table.index.repeat(table["count"])].assign(count=1)
    found, expected = (tvnn.read(each.reset_index(drop=True)).frames[0] for each in (cases, table))
    assert np.array_equal(history(found), history(expected), equal_nan=True)


def test_a_series_carries_its_versions_and_must_agree_with_the_newest():
    [frame] = tvnn.read(Reporting(every=7).versions(43, seed=0)).frames
    series = frame.to_series()
    again = Frame.from_series(series)[0]
    assert again.versions.labels == frame.versions.labels
    assert np.array_equal(history(again), history(frame), equal_nan=True)
    series.values[3][0] += 1
    with pytest.raises(InputError, match="newest version of '2023-01-10' differs"):
        Frame.from_series(series)


def test_a_week_in_progress_is_no_slip_if_most_versions_report_one():
    table = Reporting(mean_delay=1, days=7).versions(20, seed=0)
    early = table.assign(as_of=table["as_of"] - pd.Timedelta(days=3))
    assert tvnn.read(early).frames[0].versions
    with pytest.raises(InputError, match="dated before the time"):
        tvnn.read(pd.concat([early[:1], table[1:]]))


def test_a_series_whose_versions_disagree_is_refused():
    series = tvnn.read(Reporting().versions(10, seed=0)).frames[0].to_series()
    series.versions.time.append(series.versions.time[0])
    series.versions.as_of.append(series.versions.as_of[0])
    series.versions.values.append([9999.0])
    with pytest.raises(InputError, match="different values for the same time, in rows 1 and"):
        Frame.from_series(series)
