import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.tables.series import frame_of, minutes, saturdays
from tvnn.errors import InputError
from tvnn.series.frame import Frame
from tvnn.series.step import Step

PATTERNS = [
    ("2024-12-21 2024-12-28 2025-01-04", "2025-01-11 2025-01-18", "1 week"),
    ("2023-12-31 2024-01-31 2024-02-29", "2024-03-31 2024-04-30", "1 month"),
    ("2024-07-01 2024-08-01 2024-09-01", "2024-10-01 2024-11-01", "1 month"),
    ("2024-01-15 2024-02-15 2024-03-15", "2024-04-15 2024-05-15", "1 month"),
    ("2023-01-30 2023-02-28 2023-03-30", "2023-04-30 2023-05-30", "1 month"),
    ("2024-03-31 2024-06-30 2024-09-30", "2024-12-31 2025-03-31", "3 months"),
    ("2021-01-01 2022-01-01 2023-01-01", "2024-01-01 2025-01-01", "1 year"),
    ("2021-02-28 2022-02-28 2023-02-28", "2024-02-29 2025-02-28", "1 year"),
    ("2024-01-06 2024-02-03 2024-03-02", "2024-03-30 2024-04-27", "4 weeks"),
    ("2024-11 2024-12", "2025-01 2025-02", "1 month"),
    ("2020-W51 2020-W52", "2020-W53 2021-W01", "1 week"),
    (
        "2025-01-02 2025-01-03 2025-01-06 2025-01-07 2025-01-08 2025-01-09",
        "2025-01-10 2025-01-13",
        "1 working day",
    ),
    (
        "2025-01-06 2025-01-09 2025-01-13 2025-01-16 2025-01-20 2025-01-23",
        "2025-01-27 2025-01-30",
        "3.5 days",
    ),
    (
        "2025-11-02T01:00-04:00 2025-11-02T01:00-05:00 2025-11-02T02:00-05:00",
        "2025-11-02T03:00-05:00 2025-11-02T04:00-05:00",
        "1 hour",
    ),
    (
        "2025-11-01T00:00-04:00 2025-11-02T00:00-04:00 2025-11-03T00:00-05:00",
        "2025-11-04T00:00-05:00 2025-11-05T00:00-05:00",
        "1 day",
    ),
    ("2025-01-01T23:59:58Z 2025-01-01T23:59:59Z", "2025-01-02T00:00:00Z", "1 second"),
    ("2025-01-01T00:00:00.250 2025-01-01T00:00:00.500", "2025-01-01T00:00:00.750", "0.25 seconds"),
    ("23:44:16 23:59:16 24:14:16", "24:29:16 24:44:16", "15 minutes"),
    ("CT18 CT19", "CT20 CT21", "1 hour"),
    ("T08 T09", "T10 T11", "1"),
    ("0.5h 1h 1.5h", "2h 2.5h", "0.5 hours"),
]


@pytest.mark.parametrize(("past", "future", "step"), PATTERNS)
def test_future_times_continue_the_pattern(past, future, step):
    past, future = past.split(), future.split()
    frame, notices = frame_of(range(1, len(past) + 1), past)
    assert frame.axis.times(0, len(past) + len(future)) == past + future
    assert frame.axis.step.describe() == step
    assert notices == []


@pytest.mark.parametrize(
    ("past", "future"),
    [
        ([0.001, 0.002], [0.003, 0.004]),
        ([0.1, 0.2, 0.30000000000000004], [0.4, 0.5]),
        ([0.2378, 0.4878, 0.7378], [0.9878, 1.2378]),
        ([1_700_000_000, 1_700_000_060], [1_700_000_120, 1_700_000_180]),
        ([1_700_000_000.001, 1_700_000_000.002], [1_700_000_000.003, 1_700_000_000.004]),
        ([-4, -2], [0, 2]),
    ],
)
def test_numbers_continue_without_float_noise(past, future):
    frame, _ = frame_of(range(1, len(past) + 1), past)
    assert repr(frame.axis.times(len(past), len(past) + 2)) == repr(future)


def test_rows_are_numbered_without_times():
    frame, _ = frame_of([4, 5, 6])
    assert frame.axis.times(2, 5) == [2, 3, 4]
    assert frame.to_series().time is None


def test_jitter_is_snapped_to_a_grid():
    frame, notices = frame_of([1, 2, 3, 4], ["08:00:00", "08:04:59", "08:10:00", "08:15:01"])
    assert frame.axis.times(0, 5) == ["08:00:00", "08:05:00", "08:10:00", "08:15:00", "08:20:00"]
    assert notices == ["times_snapped"]


def test_clock_times_run_on_past_midnight():
    frame, notices = frame_of([1, 2, 3, 4], ["23:50", "23:55", "00:00", "00:05"])
    assert frame.values.ravel().tolist() == [1, 2, 3, 4]
    assert frame.axis.time(4) == "24:10"
    assert notices == ["midnight_crossed"]


def test_rounded_times_keep_their_true_rate():
    frame, _ = frame_of(range(1, 1001), [round(n / 128, 3) for n in range(1000)])
    assert len(frame) == 1000
    assert frame.axis.step.size == pytest.approx(1 / 128, rel=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_jittered_shuffled_readings_with_sensor_restarts_each_keep_a_row(seed):
    random = np.random.default_rng(seed)
    apart = np.where(random.random(300) < 0.05, 600, 300).astype(float)
    apart[[100, 200]] = random.uniform(4000, 90_000, 2)
    seconds = np.rint(np.cumsum(apart) + random.uniform(-20, 20, 300))
    times = [datetime(2024, 1, 1) + timedelta(seconds=second) for second in seconds]
    order = random.permutation(300).tolist()
    frame, _ = frame_of([n + 1 for n in order], [times[n].isoformat() for n in order])
    assert frame.axis.step.describe() == "5 minutes"
    read = np.flatnonzero(~np.isnan(frame.values[:, 0]))
    assert frame.values[read, 0].tolist() == list(range(1, 301))
    placed = [datetime.fromisoformat(frame.axis.time(row)) for row in read]
    assert max(abs(a - b) for a, b in zip(placed, times, strict=True)) < timedelta(seconds=180)
    again, notices = Frame.from_series(frame.to_series())
    assert again.to_series() == frame.to_series()
    assert notices == []


def test_rows_are_sorted():
    frame, notices = frame_of([3, 2, 1], saturdays(3)[::-1])
    assert frame.values.ravel().tolist() == [1, 2, 3]
    assert notices == ["rows_sorted"]


def test_equal_rows_merge_and_different_ones_are_named():
    frame, notices = frame_of([1, 2, 2, 3], [0, 1, 1, 2])
    assert frame.values.ravel().tolist() == [1, 2, 3]
    assert notices == ["repeats_merged"]
    with pytest.raises(InputError, match="Rows 2 and 4 have the same time, '2024-01-13'"):
        frame_of([1, 2, 3, 9], [*saturdays(3), "2024-01-13"])


def test_a_short_gap_gets_rows_and_a_long_one_is_a_jump():
    frame, _ = frame_of([1, 2, 3, 4, 5, 6], [0, 1, 3, 4, 10**9, 10**9 + 1])
    assert frame.axis.times(0, 8) == [0, 1, 2, 3, 4, 10**9, 10**9 + 1, 10**9 + 2]
    assert frame.axis.jumps().tolist() == [5]
    assert frame.head(5).axis.time(5) == 5


def test_times_with_no_step_are_refused():
    times = np.cumsum(np.random.default_rng(0).exponential(size=200)).tolist()
    with pytest.raises(InputError, match="too uneven"):
        frame_of(range(200), times)


@pytest.mark.parametrize(
    "times",
    [
        ["2024-01-01", "2024-02-30"],
        ["2024-01-01", "now"],
        ["2024-01-01", 5],
        ["2024-01-01T00:00Z", "2024-01-01T01:00"],
        ["CT1", "ZT2"],
        ["0:15", "0:75"],
        [1, 10**400],
    ],
)
def test_an_unreadable_time_names_its_row(times):
    with pytest.raises(InputError, match="row 2"):
        frame_of([1, 2], times)


def test_ragged_rows_repeated_names_and_miscounted_times_are_refused():
    with pytest.raises(InputError, match="Row 2 has 1 value"):
        frame_of([[1, 2], [3]])
    with pytest.raises(InputError, match="repeated: 'a'"):
        frame_of([[1, 2]], columns=["a", "a"])
    with pytest.raises(InputError, match="1 time for 2 rows"):
        frame_of([1, 2], [0])


def test_another_step_is_refused():
    weekly, daily = (
        frame_of([1, 2], ["2024-01-01", day])[0] for day in ("2024-01-08", "2024-01-02")
    )
    with pytest.raises(InputError, match=r"step of 1 day, but .* 1 week"):
        weekly.axis.step.check(daily.axis.step)
    quarter_hour = Step(kind="number", size=0.25, unit="hour")
    assert weekly.axis.step.matches(Step())
    assert quarter_hour.matches(Step(kind="number", size=0.25, unit=""))
    assert quarter_hour.matches(Step(kind="elapsed", size=15, unit="minute"))
    assert not quarter_hour.matches(Step(kind="number", size=1, unit=""))


def test_a_time_has_one_position_whatever_the_request():
    whole, _ = frame_of(range(1, 11), minutes(10, 10))
    part, _ = frame_of([1, 2, 3], [f"{time}+02:00" for time in minutes(10, 10)[7:]])
    assert part.axis.positions().tolist() == whole.axis.positions()[7:].tolist()
    assert whole.axis.step.periods()[:2] == (144, 1008)
    assert whole.axis.positions()[0] % 144 == 48  # 08:00


def test_serving_imports_no_table_library():
    code = (
        "import sys, tvnn.series.frame, tvnn.series.gaps, tvnn.tables.write, tvnn.tables.options;"
        "sys.exit(bool({'pandas', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
