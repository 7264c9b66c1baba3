import numpy as np
import pytest

from tests.tables.series import frame_of
from tvnn.errors import InputError
from tvnn.series.gaps import SHORT_GAP, newest_run, runs, usable_columns

LONG = [None] * (SHORT_GAP + 1)


def test_a_short_gap_is_interpolated():
    for frame, _ in (frame_of([4, 5, None, 7]), frame_of([4, 5, 7], [0, 1, 3])):
        run, notices = newest_run(frame, 10)
        assert run.values.ravel().tolist() == [4, 5, 6, 7]
        assert run.observed.ravel().tolist() == [True, True, False, True]
        assert [notice.code for notice in notices] == ["gap_filled"]


def test_a_cut_holds_nothing_from_after_it():
    frame, _ = frame_of([4, 5, None, 1000])
    assert newest_run(frame.head(3), 10)[0].values.ravel().tolist() == [4, 5, 5]


def test_rows_before_the_window_still_anchor_an_interpolation():
    frame, _ = frame_of([1, 2, None, 4])
    run, _ = newest_run(frame, 2)
    assert (run.start, run.values.ravel().tolist()) == (2, [3, 4])


def test_a_long_gap_splits_the_series():
    frame, _ = frame_of([1, 2, *LONG, 8, 9])
    assert [(run.start, run.values.ravel().tolist()) for run in runs(frame)] == [
        (0, [1, 2]),
        (len(LONG) + 2, [8, 9]),
    ]
    run, notices = newest_run(frame, 100)
    assert (run.values.ravel().tolist(), notices[0].code) == ([8, 9], "long_gap")
    assert len(newest_run(frame.head(len(LONG) + 2), 100)[0].values) == 0


def test_one_columns_long_gap_costs_the_others_no_rows():
    holes = [None, 10, *LONG, 20]
    frame, _ = frame_of([[n + 1, value] for n, value in enumerate(holes)])
    (run,) = runs(frame)
    assert run.values[:, 1].tolist() == [10] * (len(holes) - 1) + [20]


def test_a_window_holds_only_what_was_known_at_its_end():
    frame, _ = frame_of([[1, None], [None, None], [3, None], [4, 50], [5, 60]])
    (run,) = runs(frame)
    early, gap_closed, begun = run.as_known(np.array([[0, 1], [1, 2], [2, 3]]))
    np.testing.assert_array_equal(early, [[1, np.nan], [1, np.nan]])
    np.testing.assert_array_equal(gap_closed, [[2, np.nan], [3, np.nan]])
    np.testing.assert_array_equal(begun, [[3, 50], [4, 50]])


def test_clean_rows_are_not_copied():
    frame, _ = frame_of([1, 2, 3])
    assert np.shares_memory(newest_run(frame, 2)[0].values, frame.values)


def test_empty_and_stopped_columns_are_left_out():
    rows = [[n + 1, None, 5 if n < 20 else None, 5 if n < 38 else None] for n in range(40)]
    names, notices = usable_columns([frame_of(rows)[0]])
    assert names == ("a", "d")
    assert [notice.code for notice in notices] == ["empty_column", "stopped_column"]


def test_zero_rows_are_placeholders_beside_a_column_that_is_never_near_zero():
    rows = [[n % 4, 900 + 7 * (n % 5)] for n in range(30)]
    rows[10:13] = [[0, 0]] * 3
    frame, notices = frame_of(rows)
    assert np.flatnonzero(np.isnan(frame.values).any(axis=1)).tolist() == [10, 11, 12]
    assert notices == ["placeholder_zeros"]


@pytest.mark.parametrize(
    "values",
    [
        [40, 22, 9, 3, 0, 0, 0, 2, 11, 35],
        [1, 2, 1, 1, 0, 0, 1, 2, 1, 1],
        [0, 0, 0, 100, 100, 100] * 4,
        *(
            np.maximum(0, 50 * np.sin(np.arange(300) * 2 * np.pi / n)).round(2).tolist()
            for n in (12, 24, 144)
        ),
    ],
)
def test_zero_cases_and_dark_nights_are_real_zeros(values):
    frame, notices = frame_of([[value, 2 * value] for value in values])
    assert frame.values[:, 0].tolist() == values
    assert notices == []


def test_columns_are_matched_by_name():
    frame, _ = frame_of([[1, 2]])
    assert frame.select(["b", "a"]).values.tolist() == [[2, 1]]
    assert frame.select(["B"]).values.tolist() == [[2]]
    with pytest.raises(InputError, match="lacks 2 columns: 'flu', 'rsv'"):
        frame.select(["a", "flu", "rsv"])
