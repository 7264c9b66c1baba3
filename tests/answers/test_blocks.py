"""Series that are forecast together, as a block, get the answers that each would get alone."""

from dataclasses import replace

import numpy as np
import pytest

from tvnn.errors import TvnnError
from tvnn.series.frame import Frame
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query

ROWS = 70


def varied_frames() -> list[Frame]:
    """Of each kind, and with each of the faults that get a notice."""
    random = np.random.default_rng(0)
    counts, share = random.poisson(30, (ROWS, 2)).astype(float), random.uniform(0.2, 0.8, ROWS)
    spiked, holed, late = counts.copy(), counts.copy(), counts.copy()
    spiked[40, 0], holed[30, 1], late[-2:, 0] = 9999, np.nan, np.nan
    tables = [
        *(counts, counts + 1, spiked, holed, late, counts * 0, counts - 30, counts / 7),
        *(counts.cumsum(axis=0), counts > 30, np.minimum(counts * 3.1, 100)),
        *(np.c_[share, 1 - share], 100 * np.c_[share, 1 - share], counts[:2], counts[2:4]),
    ]
    return [Frame.from_values("ab", each, str(at)) for at, each in enumerate(tables)]


@pytest.mark.parametrize(
    ("horizon", "kinds"), [(5, {}), (70, {}), (5, {"a": "signed"}), (5, {"b": "share"})]
)
def test_a_block_gives_each_series_its_own_answer(horizon, kinds):
    queries = [Query(frame, horizon, kinds=kinds) for frame in varied_frames()]
    blocks = pipeline.forecast_batch(load_base(), queries)
    assert sorted(len(places) for places, _ in blocks) == [1, 1, 1, 1, 11]
    for places, made in blocks:
        for at, place in enumerate(places):
            [alone] = pipeline.forecast(load_base(), [queries[place]])
            if isinstance(made, TvnnError):
                assert str(made) == str(alone)
                continue
            own, expected = made.series(at).response(), alone.response()
            assert made.notices_by_series()[at] == own.notices == expected.notices
            assert (own.kinds, own.koopman) == (expected.kinds, expected.koopman)
            np.testing.assert_allclose(made.series(at).grid, alone.grid, rtol=1e-4, atol=1e-4)
            np.testing.assert_allclose(own.mean, expected.mean, rtol=1e-4, atol=1e-4)


def test_series_with_other_names_or_options_are_not_joined():
    frame = varied_frames()[0]
    others = [Query(replace(frame, columns=("a", "c")), 5), Query(frame, 6), Query(frame, 5, [0.3])]
    blocks = pipeline.forecast_batch(load_base(), [Query(frame, 5), *others, Query(frame, 5)])
    assert [places for places, _ in blocks] == [[0, 4], [1], [2], [3]]
