"""`tvnn.Client` against both services."""

import subprocess
import sys

import pandas as pd
import pytest

import tvnn
from tvnn.errors import ConflictError, InputError, NotFoundError
from tvnn.schemas.common import Series
from tvnn.schemas.pattern import MAX_MATRICES
from tvnn.tables.options import ReadOptions
from tvnn_forecast.examples.catalogue import example


@pytest.fixture(scope="module")
def client(service, pattern_service):
    with tvnn.Client(service.url, pattern_service.url) as client:
        yield client


@pytest.fixture(scope="module")
def wave(wave_series):
    index = pd.to_datetime(wave_series["time"]).rename("week")
    return pd.DataFrame(wave_series["values"], index, wave_series["columns"])


def test_a_dataframe_gets_the_apis_numbers_on_its_own_index(client, service, wave, wave_series):
    request = {"model": "wave", "series": wave_series, "horizon": 4, "quantiles": [0.025]}
    expected = service.client.post("/forecast", json=request).json()
    result = client.forecast(wave, 4, model="wave", quantiles=[0.025])
    assert result.forecast.to_numpy().tolist() == expected["forecast"]["values"]
    assert result.quantiles[0.025].to_numpy().tolist() == expected["quantiles"]["0.025"]
    assert list(result.forecast.index) == list(pd.to_datetime(expected["forecast"]["time"]))
    assert (result.forecast.index.name, list(result.forecast)) == ("week", ["flu", "rsv"])
    plain = client.forecast(Series(**wave_series), 4, model=result.model)
    assert plain.forecast.to_numpy().tolist() == expected["forecast"]["values"]


def test_repairs_made_before_sending_are_reported(client, wave):
    result = client.forecast(wave.iloc[::-1], 4, model="wave")
    assert any("sorted" in notice.message.lower() for notice in result.notices)


def test_each_subject_gets_its_forecast_or_its_error(client, wave):
    panel = pd.concat([wave.assign(site="01"), wave.tail(1).assign(site="B")])
    options = ReadOptions(id_column="site")
    results = client.forecast_many(panel, 4, model="wave", options=options)
    assert results["01"].forecast.shape == (4, 2)
    assert (type(results["B"]), results["B"].code) == (InputError, "too_few_rows")
    assert list(client.forecast_many(panel.tail(1), 4, options=options)) == ["B"]


def test_errors_are_worded_for_the_client(client, wave):
    with pytest.raises(InputError, match=r"`Client\.start_job`") as caught:
        client.forecast(wave, 4, steps=0)
    assert [each.option for each in caught.value.options] == ["model"]
    with pytest.raises(InputError, match="`period` is 'often'"):
        client.rhythms(wave, period="often")
    with pytest.raises(ConflictError, match="`new_version=True`"):
        client.start_job(wave, "wave", 4)


def test_errors_are_ours(client, wave):
    with pytest.raises(NotFoundError, match="'flu'"):
        client.forecast(wave, 4, model="flu")
    with pytest.raises(InputError, match="horizon"):
        client.forecast(wave, 0, model="wave")
    with pytest.raises(InputError, match="`data`"):
        client.forecast([1, 2, 3], 4)
    with pytest.raises(NotFoundError, match="stability"):
        client.regimes(wave, "other")
    with pytest.raises(NotFoundError):
        client.job("nothing")


def test_regimes_go_through_both_services(client):
    frame = example("gene")
    regimes = client.regimes(pd.DataFrame(frame.values, columns=frame.columns), "stability")
    assert list(regimes) == ["start", "end", "label", "unfamiliar", "p_Chaos", "p_Stable"]
    assert (regimes["label"] == frame.labels[regimes["end"]]).mean() > 0.7


def test_the_library_labels_a_panel_and_matrices_as_the_services_do(client, store):
    frame = example("gene")
    table = pd.DataFrame(frame.values[:600], columns=frame.columns)
    panel = table.assign(cell=["a"] * 300 + ["b"] * 300, step=[*range(300)] * 2)
    remote = client.classify(panel, "stability", id_column="cell")
    local = tvnn.classify(panel, "stability", id_column="cell", store=store)
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame(), atol=1e-4)
    assert set(local.ids) == {"a", "b"}
    [reader] = (each.forecaster for each in client.classifiers() if each.name == "stability")
    matrices = client.dynamics(table, model=reader).matrices
    remote = client.classify(matrices, "stability")
    local = tvnn.classify(matrices, "stability", store=store)
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame(), atol=1e-4)


def test_more_matrices_than_one_request_takes_are_labelled_in_order(client):
    [classifier] = (each for each in client.classifiers() if each.name == "stability")
    series = example("gene").to_series()
    matrices = client.dynamics(series, model=classifier.forecaster).matrices
    matrices = (matrices * MAX_MATRICES)[: MAX_MATRICES + 3]
    labelled = client.classify(matrices, "stability")
    assert [each.start for each in labelled.patterns] == [each.start for each in matrices]
    assert [line.get_linestyle() for line in labelled.plot().axes[0].lines].count("-") == 2


def test_a_backtest_job_scores_a_dataframe_and_publishes_nothing(client, wave):
    before = client.models()
    assert next(model for model in before if model.name == "wave").summary
    job = client.start_job(wave, "wave", 8, task="backtest", steps=0)
    scores = client.scores(job)
    assert (type(scores), scores.held_out, len(scores.plot().axes)) == (tvnn.Backtest, True, 2)
    assert scores.skill > 0.5
    assert min(past.time[0] for past in scores.forecasts) == str(wave.index[240].date())
    assert client.models() == before
    assert client.cancel(job).state == "succeeded"
    with pytest.raises(NotFoundError, match="no scores"):
        client.scores(job)


def test_the_client_loads_no_heavy_library_until_it_is_given_a_table():
    program = "import sys, tvnn; tvnn.Client().close(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "pyarrow", "torch", "fastapi"} & set(loaded)
