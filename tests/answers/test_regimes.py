import numpy as np
import pandas as pd
import pytest

import tvnn
from benchmarks.change_points import hits
from tvnn.errors import TooLargeError
from tvnn.schemas.common import Series
from tvnn_forecast.examples.catalogue import example

UNNAMED = {"pattern": None, "probability": None}


def starts(result):
    return [span.start for span in result.spans[1:]]


def numbers(result):
    return [int(span.label.removeprefix("regime ")) for span in result.spans]


def test_a_regime_that_returns_is_known_again_and_described():
    phase = np.cumsum(2 * np.pi / np.repeat([12, 30, 12, 20, 30], 300))
    waves = np.random.default_rng(0).normal([5 * np.sin(phase), np.cos(phase)], 0.05)
    table = pd.DataFrame({"time_h": np.arange(1500) / 2, "a": waves[0], "b": waves[1]})
    result = tvnn.regimes(table)
    assert numbers(result) == [1, 2, 1, 3, 2]
    assert starts(result) == pytest.approx([150, 300, 450, 600], abs=3)
    assert starts(result) == tvnn.dynamics(table).change_points
    assert result.describe()["period"].tolist() == pytest.approx([6, 15, 10], rel=0.02)
    assert result.regimes[0].description.startswith("A cycle of 6 hours, steady in size.")
    assert len(result.plot().axes[0].patches) == 5


def test_a_change_of_size_alone_is_a_regime_but_a_slow_swell_is_not():
    noise = np.random.default_rng(0).normal(size=(1600, 3))
    table = pd.DataFrame(noise, columns=list("abc"))
    result = tvnn.regimes(table.assign(b=table["b"] * np.repeat([1, 4, 1, 4], 400)))
    assert numbers(result) == [1, 2, 1, 2]
    assert starts(result) == pytest.approx([400, 800, 1200], abs=12)
    loud = result.regimes[1]
    assert (loud.columns[0], loud.amplitude, loud.period) == ("b", pytest.approx(4, rel=0.1), None)
    assert numbers(tvnn.regimes(table.mul(np.geomspace(1, 8, 1600), axis=0))) == [1]


def test_each_span_is_named_from_its_own_rows_unless_it_is_too_short():
    parts = [np.zeros(150), np.full(13, 40), np.zeros(150), 80 + 6 * np.sin(np.arange(3000) / 3)]
    pulse = np.random.default_rng(0).normal(np.concatenate(parts), 0.5)
    pulse[[20, 900, 901]] = np.nan
    result = tvnn.regimes(pd.DataFrame({"flat": 1.0, "pulse": pulse}))
    assert starts(result) == [150, 163, 313]
    assert [span.pattern for span in result.spans] == ["steady", None, "steady", "oscillating"]
    assert result.to_frame()["probability"].gt(0.5).tolist() == [True, False, True, True]
    alone = tvnn.classify(pd.DataFrame({"pulse": pulse[163:313]})).patterns[0]
    assert result.spans[2].probability == pytest.approx(alone.probabilities["steady"], abs=1e-3)


def test_more_spans_than_one_call_takes_keep_their_own_names():
    noise = np.random.default_rng(0).normal(0, 0.05, (70, 100))
    shapes = np.array([np.sin(np.arange(100) / 2), np.linspace(5, 0, 100)])[np.arange(70) % 2]
    series = [
        Series(id=str(at), columns=["a"], values=each[: 100 - at % 7, None].tolist())
        for at, each in enumerate(noise + shapes)
    ]
    named = {(int(span.id) % 2, span.pattern) for span in tvnn.regimes(series).spans}
    assert named == {(0, "oscillating"), (1, "falling")}


def test_the_demos_switches_are_found():
    frame = example("gene")
    result = tvnn.regimes(pd.DataFrame(frame.values, columns=frame.columns))
    found, false = hits(starts(result), range(400, 2500, 400))
    assert found >= 5 and false <= 1 and len(result.regimes) <= 3


def test_gestures_are_found_with_no_labels(shared_data):
    table = pd.read_csv(shared_data / "series" / "emg_myo_gestures.csv").query("recording == 1")
    result = tvnn.regimes(table.filter(like="emg"))
    found, false = hits(starts(result), range(1000, 12_000, 1000), 200)
    assert found >= 9 and false <= 2 and len(result.regimes) == 2


def test_a_short_series_has_no_regimes_and_costs_the_others_nothing(client, wave):
    panel = pd.concat([wave.assign(site="A"), wave.head(20).assign(site="B")])
    result = tvnn.regimes(panel)
    [span] = result.to_frame().values.tolist()
    assert span[:5] == ["A", *wave.index[[0, -1]], "regime 1", "oscillating"]
    assert "not looked for in 'B'" in result.notices[-1].message
    unnamed = client.regimes(panel)  # Its service has no pattern service.
    assert unnamed.spans == [result.spans[0].model_copy(update=UNNAMED)]
    assert (unnamed.regimes, unnamed.notices[:-1]) == (result.regimes, result.notices)
    assert unnamed.notices[-1].code == "spans_not_named"
    assert "0 regimes" in repr(tvnn.regimes(wave.head(20)))
    with pytest.raises(TooLargeError, match="fewer rows, columns or series"):
        client.regimes([Series(columns=["a"], values=[[1]])] * 101)


def test_replicates_are_averaged_and_only_columns_that_take_part_lead(client):
    hours = np.repeat(np.arange(120.0), 2)
    cycle, other = np.random.default_rng(0).normal(0, 0.05, (2, 240))
    table = pd.DataFrame({"time_h": hours, "a": cycle + np.cos(hours / 2), "b": other})
    result = tvnn.regimes(table)
    [regime] = result.regimes
    assert regime.columns == ["a"] and "standard deviation of 0.7" in regime.description
    assert client.regimes(table).regimes == result.regimes
