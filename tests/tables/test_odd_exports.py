"""Small files in the shapes of real exports. Each is read rightly, or refused with a way out."""

import numpy as np
import pytest

from tvnn.errors import InputError
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table

# The file; the option that its refusal names, with a value; the series; the first one's shape,
# first value, and next time.
CASES = [
    ("actiware_line_counter.csv", {}, 1, (40, 2), 98, "2025-03-15T10:05:00"),
    ("actiwatch_header_lines.awd", {"skip_rows": 7, "strip": "M"}, 1, (40, 1), 98, 40),
    ("clock_under_another_name.csv", {}, 1, (199, 1), 54.6, "2024-03-22T01:45"),
    ("daily_then_weekly.csv", {"step": "newest"}, 1, (28, 1), None, "2025-08-24"),
    ("dam_date_taken_as_id.txt", {}, 1, (56, 10), 1, "2025-07-01T20:00:00"),
    ("date_and_bare_hour.csv", {}, 1, (40, 1), 98, "2025-01-02T16:00"),
    ("day_hour_month_end.csv", {}, 1, (54, 1), 98, "792:00"),
    ("dotted_clock.csv", {}, 1, (40, 1), 98, "18:00"),
    ("dotted_clock_with_date.csv", {}, 1, (40, 1), 98, "2025-03-16T06:00"),
    ("dst_word_after_time.csv", {}, 1, (40, 1), 98, "2025-05-20T16:00"),
    ("ecdc_three_keys.csv", {}, 6, (4, 2), 110.5, "2025-02-02"),
    ("empatica_start_and_rate_rows.csv", {"skip_rows": 2}, 1, (50, 1), 69, 50),
    ("graphpad_replicates.csv", {}, 1, (30, 6), 98, 30),
    ("hobo_trailing_events.csv", {}, 1, (40, 1), 14.25, "2025-03-16T06:00:00"),
    ("hubverse_as_of_versions.csv", {}, 1, (18, 1), 98, "2025-02-08"),
    ("id_with_stray_dot.csv", {}, 2, (25, 1), 898, "2025-06-28"),
    ("ipro_event_as_id.csv", {}, 1, (40, 2), 20, "2025-03-15T15:20:00"),
    ("item_id_not_an_id.csv", {}, 2, (25, 1), 98, "2025-01-26"),
    (
        "monthly_visits_with_clock.csv",
        {"date_order": "day-first"},
        1,
        (12, 1),
        71,
        "2025-01-01T11:00",
    ),
    ("mostly_suppressed.csv", {"missing": "suppressed"}, 1, (40, 2), None, "2024-10-12"),
    ("muse_timestamps_plural.csv", {}, 1, (56, 2), -2.5, 1700000000.219),
    ("nivo_stacked_header.csv", {}, 1, (17, 48), 0.05, pytest.approx(30106.5, abs=2)),
    ("one_month_twice.csv", {"repeats": "mean"}, 1, (40, 1), 10, "2024-05-01"),
    ("one_week_twice.csv", {"repeats": "mean"}, 1, (40, 1), 10, "2024-10-12"),
    ("openbci_cut_last_line.txt", {}, 1, (40, 4), 7998.5, 40),
    ("openbci_wrapping_counter.txt", {}, 1, (40, 2), 7998.5, 40),
    ("opening_hours.csv", {}, 1, (55, 1), 98, "2025-03-08T07:00"),
    ("replicate_suffix_as_decimal_hour.csv", {}, 1, (24, 3), 112, "CT50"),
    ("rounded_256hz_clock.csv", {}, 1, (58, 2), -2.5, 0.227),
    ("survstat_kw_weeks.csv", {}, 1, (30, 3), 98, "2025-03-16"),
    ("tables_side_by_side.csv", {"table": "2"}, 1, (30, 1), 500, "2025-08-02"),
    ("tables_stacked_untitled.csv", {"table": "2"}, 1, (30, 1), 500, "2024-08-03"),
    ("timesh_and_frame.csv", {}, 1, (40, 2), 98, 10),
    ("tomst_headerless_counter.csv", {}, 1, (40, 3), 4, "2025-03-15T19:00"),
    ("two_digit_year_months.csv", {"date_order": "year-first"}, 1, (36, 1), 58.4, "2024-01-01"),
    ("unlabelled_sum_row.csv", {}, 1, (30, 2), 98, 30),
    ("weekend_zeros_real.csv", {}, 1, (56, 1), 199, "2025-03-03"),
    ("weekly_totals_among_zeros.csv", {}, 1, (56, 1), 0, "2025-03-03"),
]


@pytest.mark.parametrize(("name", "options", "series", "shape", "first", "following"), CASES)
def test_the_right_series(shared_data, name, options, series, shape, first, following):
    path = shared_data / "odd" / name
    for option in options:
        with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
            read_table(path)
    frames = read_table(path, ReadOptions(**options)).frames
    assert (len(frames), frames[0].values.shape) == (series, shape)
    assert first in (None, frames[0].values[0, 0])
    assert frames[0].axis.time(shape[0]) == following


def test_placeholders_in_one_chosen_column(shared_data):
    options = ReadOptions(columns=("% WEIGHTED ILI",))
    (frame,) = read_table(shared_data / "exports/cdc_ILINet_national.csv", options).frames
    assert np.isnan(frame.values).sum() == 95
