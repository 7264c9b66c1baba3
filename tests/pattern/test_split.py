import numpy as np
import pytest

from tvnn.errors import InputError, TooLargeError
from tvnn_pattern.tuning.examples import (
    Example,
    check_labels,
    check_split,
    labels_of,
    majority,
    split_by_time,
    thin,
)


def windows(labels, series=0):
    """A segment of 8 rows ending at every row, each reading 23."""
    return [
        Example(stop - 23, series, range(stop - 8, stop), range(stop - 23, stop), labels[stop - 4])
        for stop in range(23, len(labels) + 1)
    ]


def rows_read(examples):
    return {(example.series, row) for example in examples for row in example.reads}


def notices(examples):
    return [each.code for each in check_split(split_by_time(examples), labels_of(examples))]


def test_a_segment_takes_the_commonest_label_and_the_earlier_of_a_tie():
    assert majority(["a", "b", "b"]) == "b"
    assert majority(["b", "b", "a", "a"]) == "b"
    assert majority([None, "a", "a"]) == "a"
    assert majority([None, None, "a", "a"]) is None


@pytest.mark.parametrize("seed", range(20))
def test_no_row_is_on_both_sides_and_every_label_is_tuned_on(seed):
    random = np.random.default_rng(seed)
    examples = []
    for series in range(random.integers(1, 4)):
        labels = np.repeat(random.choice(list("abcd"), 6), random.integers(5, 150, 6))
        examples += windows(labels.tolist(), series)
    split = split_by_time(examples)
    assert split.held_out
    assert not rows_read(split.tuning) & rows_read(split.held_out)
    assert labels_of(split.tuning) == labels_of(examples)


def test_the_newest_rows_of_each_series_are_held_out():
    labels = (["a"] * 50 + ["b"] * 50) * 5
    split = split_by_time(windows(labels) + windows(labels[:300], 1))
    assert split.kind == "newest rows"
    for series, rows in enumerate((500, 300)):
        last_tuned = max(row for each, row in rows_read(split.tuning) if each == series)
        first_held = min(row for each, row in rows_read(split.held_out) if each == series)
        assert first_held == last_tuned + 1 == pytest.approx(0.7 * rows, abs=10)


@pytest.mark.parametrize("before", [300, 800])
def test_before_and_after_are_both_learned_and_both_scored(before):
    examples = windows(["before"] * before + ["after"] * (1000 - before))
    assert labels_of(split_by_time(examples).held_out) == ["after", "before"]
    assert notices(examples) == ["split_by_label"]


def test_series_too_short_to_cut_are_held_out_whole():
    wells = [each for well in range(20) for each in windows(["ab"[well // 10]] * 50, well)]
    assert {each.series for each in split_by_time(wells).held_out} == {7, 8, 9, 17, 18, 19}
    assert notices(wells + windows(["a"] * 25 + ["b"] * 25, 20)) == ["split_by_series"]


def test_where_labels_belong_to_subjects_whole_ones_are_held_out():
    people = [each for at in range(6) for each in windows([("ill", "well")[at % 2]] * 500, at)]
    split = split_by_time(people)
    assert {each.series for each in split.held_out} == {4, 5} and len(split.tuning) * 3 == len(
        people
    ) * 2
    assert notices(people) == ["split_by_subject"]


def test_what_limits_the_scores_is_said():
    brief = windows(["rare"] * 30 + (["a"] * 50 + ["b"] * 50) * 4)
    assert notices(brief) == ["label_not_scored"]
    assert notices(windows(["ill"] * 200) + windows(["well"] * 200, 1)) == ["one_label_a_series"]
    with pytest.raises(InputError, match="No segment is left to score on"):
        notices(windows(["a"] * 25 + ["b"] * 15))


def test_scored_segments_do_not_overlap_and_keep_a_brief_label():
    kept = thin(windows(["a"] * 101 + ["b"] * 2 + ["a"] * 900), 50)
    assert [example.label for example in kept] == ["a"] * 50 + ["b"]
    assert len({row for example in kept[:50] for row in example.rows}) == 50 * 8


def test_too_few_and_too_many_labels_are_refused():
    with pytest.raises(InputError, match="No segment has a label"):
        check_labels([])
    with pytest.raises(InputError, match="Every segment has the label 'a'"):
        check_labels(windows(["a"] * 50))
    with pytest.raises(TooLargeError, match="178 different labels"):
        check_labels(windows([str(value) for value in range(200)]))
