import numpy as np

from tests.series import frame
from tvnn_forecast.paper.corpus import Corpus


def test_no_window_crosses_a_boundary_or_a_long_gap():
    first = np.r_[np.arange(30), np.full(10, np.nan), 50 + np.arange(30)]
    corpus = Corpus.of([frame(first), frame(100 + np.arange(30))])
    origins = corpus.origins(1000, known=1, ahead=1)
    future, measured = corpus.future(origins, 8)
    windows = np.concatenate([corpus.past(origins, 16), future], axis=1)[..., 0]
    assert set(np.diff(windows).flat) == {0, 1}
    assert np.array_equal(measured[..., 0], np.diff(windows)[:, -8:] == 1)


def test_no_window_holds_a_value_interpolated_from_after_its_origin():
    values = np.column_stack([np.arange(20.0), np.arange(20.0)])
    values[10:13, 0], values[13:, 0] = np.nan, 1000
    past = Corpus.of([frame(values)]).past(np.array([11]), 4)
    assert past[0].T.tolist() == [[8, 9, 9, 9], [8, 9, 10, 11]]
