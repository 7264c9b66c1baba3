import numpy as np
import pytest

from tvnn.series.frame import Frame
from tvnn_forecast.inference.fingerprints import Fingerprints

KINDS = {
    "measurements": lambda random, shape: random.normal(size=shape).cumsum(axis=0),
    "rounded": lambda random, shape: np.round(0.1 + random.normal(0, 0.002, shape).cumsum(0), 3),
    "small counts": lambda random, shape: random.poisson(1, shape),
    "mostly zeros": lambda random, shape: random.poisson(0.15, shape),
    "flags": lambda random, shape: random.integers(2, size=shape),
}


def frame_of(values):
    values = np.reshape(values, (len(values), -1))
    return Frame.from_values(map(str, range(values.shape[1])), values)


def stored(*tables):
    return Fingerprints.load(Fingerprints.of([frame_of(each) for each in tables]).dump())


def seen(fingerprints, values):
    return np.flatnonzero(fingerprints.seen(frame_of(values))).tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_training_rows_are_placed_exactly_in_a_file_extended_both_ways(kind, seed):
    values = KINDS[kind](np.random.default_rng(seed), (700, 2))
    assert seen(stored(values[150:550]), values) == [*range(150, 550)]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("mean", "rows"), [(8, 26), (0.5, 120)])
def test_a_short_series_of_counts_is_placed_in_a_file_extended_backwards(mean, rows, seed):
    values = np.random.default_rng(seed).poisson(mean, 30 + rows)
    assert seen(stored(values[30:]), values) == [*range(30, 30 + rows)]


@pytest.mark.parametrize("kind", KINDS)
def test_other_data_of_the_same_kind_is_unseen(kind):
    trained, other = KINDS[kind](np.random.default_rng(0), (2, 190, 2000))
    fingerprints = stored(trained)
    assert seen(fingerprints, other) == []
    assert not fingerprints.continued_by([frame_of(other)])
    assert fingerprints.continued_by([frame_of(trained)])


def test_revisions_holes_fewer_digits_and_other_columns_hide_nothing():
    random = np.random.default_rng(0)
    values = random.normal(size=(120, 2))
    values[:20] = 0
    fingerprints = stored(values[:100])
    values[95:100] += 1
    values[random.random(values.shape) < 0.1] = np.nan
    later = np.column_stack([random.normal(size=120), values[:, ::-1]]).astype(np.float32)
    assert seen(fingerprints, later) == [*range(100)]
    assert seen(fingerprints, later[60:]) == [*range(40)]


def test_a_clock_that_all_subjects_share_does_not_make_a_new_one_seen():
    random, hours = np.random.default_rng(0), np.arange(400) % 24
    meals = random.poisson(2, 400)
    old, other, new = (np.column_stack([random.normal(size=400), hours, meals]) for _ in range(3))
    assert seen(stored(old, other), new) == []
    assert seen(stored(old[:, :2]), new) == []
    assert len(seen(stored(old, other), other)) == 400


def test_columns_that_leave_no_fingerprints_do_not_make_a_table_new():
    random, hours = np.random.default_rng(0), np.arange(400) % 24
    meals, rare = random.poisson(2, 400), np.arange(400) % 131 == 0
    subjects = [np.c_[random.normal(size=400), hours, meals, rare, np.ones(400)] for _ in range(2)]
    fingerprints = stored(*subjects)
    assert all(
        fingerprints.continued_by([frame_of(own[at:])]) for own in subjects for at in (0, 300)
    )


@pytest.mark.parametrize("values", [[0, 1, 0, 0, 2, 0], [5] * 50, [1, 2, 3, 4] * 100, [7]])
def test_a_series_with_little_in_it_is_known_only_from_its_start(values):
    fingerprints = stored(values)
    assert seen(fingerprints, [*values, *values]) == [*range(len(values))]
    assert seen(fingerprints, [9, *values]) == []


def test_the_file_is_bounded_and_still_places_an_excerpt():
    values = np.random.default_rng(0).normal(size=500_000)
    fingerprints = stored(values[:-100])
    assert len(fingerprints.dump()) < 3.5e6
    assert seen(fingerprints, values[-150:]) == [*range(50)]


def test_hashes_stay_those_that_stored_models_hold():
    fingerprints = stored(np.sqrt(np.arange(30)), [0, np.nan, 1])
    first = [int(fingerprints.hashes[fingerprints.lengths == n][0]) for n in (0, 6)]
    assert first == [5075908393429499944, 2125325061038035027]
    eight = Fingerprints(np.uint64([1967396523184579352]), np.int16([8]), *np.int64([[7], [0]]))
    assert len(seen(eight, np.sqrt(np.arange(30)))) == 8
