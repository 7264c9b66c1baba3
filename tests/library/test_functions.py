"""The public functions, as a notebook calls them."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tvnn
from tvnn.errors import InputError, NotFoundError
from tvnn.tables.hubverse import HUBVERSE_LEVELS
from tvnn_cli.main import build_app
from tvnn_library.models import forecaster_of
from tvnn_library.segments import labelled_matrices


def printed(*arguments):
    ended = CliRunner().invoke(build_app(), [*map(str, arguments), "--json"])
    return json.loads(ended.stdout)


def test_a_forecast_continues_the_dataframe(wave):
    result = tvnn.forecast(wave.iloc[:-8], horizon=8, quantiles=[0.025, 0.9])
    assert result.model.name == "tvnn/base"
    pd.testing.assert_index_equal(result.forecast.index, wave.index[-8:], exact=False)
    assert (result.forecast - wave).abs().mean().max() < (
        wave.iloc[-9] - wave[-8:]
    ).abs().mean().min()
    table = result.to_frame()
    assert list(table) == ["id", "time", "column", "forecast", "0.025", "0.9"]
    for name, wide in {"forecast": result.forecast, "0.9": result.quantiles[0.9]}.items():
        assert (table.pivot(index="time", columns="column", values=name) == wide).all(axis=None)


def test_wide_long_and_a_file_give_the_numbers_of_the_command_line(wave, tmp_path):
    wave.to_csv(path := tmp_path / "wave.csv")
    long = wave.reset_index().melt("week", var_name="variable")
    expected = printed("forecast", path, "--horizon", 3)["forecast"]["values"]
    for data in (wave, wave.reset_index(), long, path, str(path), tvnn.read(wave)):
        assert tvnn.forecast(data, 3).forecast.to_numpy().tolist() == expected
    assert tvnn.backtest(wave, 3).model_dump(mode="json") == printed(
        "backtest", path, "--horizon", 3
    )
    assert tvnn.dynamics(wave).to_payload().model_dump(mode="json") == printed("dynamics", path)


def test_a_pandas_series_and_numpy_arguments_are_taken(wave):
    result = tvnn.forecast(wave["flu"], np.int64(2), quantiles=np.array([0.25, 0.75]))
    assert (list(result.forecast), list(result.quantiles)) == (["flu"], [0.25, 0.75])


def test_each_series_of_a_panel_gets_its_forecast_or_its_error(panel, wave, caplog):
    result = tvnn.forecast(panel, 4, id_column="site")
    assert (list(result), list(result.errors)) == (["01", "NA"], ["B"])
    assert "No result for 'B'" in caplog.text
    assert result.to_frame().groupby("id").size().to_dict() == {"01": 8, "NA": 8}
    np.testing.assert_allclose(result.forecast.loc["01"], tvnn.forecast(wave, 4).forecast, 1e-5)
    assert result["NA"].forecast.equals(result.forecast.loc["NA"])
    assert tvnn.forecast(panel, 4, id="NA", id_column="site").ids == ["NA"]
    for pick, words in (("B", "1 usable row"), ("C", "no series 'C'")):
        with pytest.raises(InputError, match=words):
            result[pick]
    with pytest.raises(InputError, match=r"result\['01'\].koopman"):
        _ = result.koopman


def test_a_model_is_trained_saved_loaded_and_copied(wave, tmp_path):
    stages = []
    model = tvnn.train(wave, horizon=4, steps=0, progress=lambda done, _: stages.append(done))
    assert stages == sorted(stages)
    assert (stages[-1], "Skill" in repr(model)) == (1, True)
    expected = tvnn.forecast(wave, 4, model=model).forecast
    ref = model.save("flu")
    assert tvnn.load("flu").save("copy", store=tmp_path / "other").name == "copy"
    for choice in (
        model,
        ref,
        "flu",
        tvnn.load("flu"),
        tvnn.load("copy", store=tmp_path / "other"),
    ):
        assert tvnn.forecast(wave, 4, model=choice).forecast.equals(expected)
    assert tvnn.forecast(wave, 4, model=model).model == ref
    assert tvnn.forecast(wave, 4).model.name == "tvnn/base"
    notices = tvnn.forecast(wave, 4, model="flu", steps=5).notices
    assert [notice.code for notice in notices] == ["option_unused"]


def test_the_pretrained_model_can_be_loaded_but_not_saved_or_bound_to_a_classifier(wave):
    base = tvnn.load("tvnn/base")
    assert tvnn.forecast(wave, 2, model=str(base.ref)).model == base.ref
    with pytest.raises(InputError, match="nothing to save"):
        base.save("mine")
    with pytest.raises(NotFoundError, match=r"`tvnn\.train`"):
        tvnn.finetune(wave, label_column="rsv", name="c", forecaster=base)


def test_results_print_and_plot_with_a_users_text_as_text(wave):
    name = "<b>$\\bad{$"
    data = wave.rename(columns={"flu": name}).iloc[::-1]
    for result in (
        tvnn.read(data),
        tvnn.forecast(data, 4),
        tvnn.backtest(data, 4),
        tvnn.dynamics(data),
    ):
        assert "sorted" in repr(result).lower()
        assert "<table" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert result.plot()._repr_png_().startswith(b"\x89PNG")
        with pytest.raises(InputError, match="`columns` names 'covid'"):
            result.plot("covid")


def test_backtests_and_dynamics_give_tidy_tables(wave):
    scores = tvnn.backtest(wave, 4, origins=5)
    table = scores.to_frame().set_index(["method", "horizon"])
    assert table.loc[("tvnn", 2), "rmse"].item() == scores.methods[0].by_horizon[1].rmse
    result = tvnn.dynamics(wave)
    assert result.to_frame()["period"][0] == pytest.approx(26, abs=0.1)
    amplitudes = result.loadings().query("mode == 1").set_index("column")["amplitude"]
    assert amplitudes.to_dict() == pytest.approx({"flu": 20, "rsv": 10}, rel=0.02)


def test_a_forecast_writes_a_flusight_file(wave):
    data = wave[["flu"]].round().assign(location="US")
    result = tvnn.forecast(data, 6, quantiles=HUBVERSE_LEVELS, id_column="location")
    before = len(result.notices)
    assert len(result.to_hubverse().splitlines()) == 1 + 4 * 23
    assert len(result.notices) == before + 1  # Two weeks are past the hub's horizons.


def test_forecasting_needs_neither_torch_nor_a_server_and_training_names_its_extra():
    program = """
import sys
import tvnn
assert not {"numpy", "pandas", "pydantic"} & set(sys.modules)
sys.modules.update(dict.fromkeys(["torch", "fastapi", "sklearn", "scipy", "structlog"]))
import pandas
data = pandas.DataFrame({"x": [n % 7 + n / 9 for n in range(70)]})
tvnn.forecast(data, 3), tvnn.backtest(data, 3), tvnn.dynamics(data)
try:
    tvnn.train(data, 3)
except tvnn.errors.MissingExtraError as error:
    print(error)
"""
    assert '".[train]"' in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_segments_of_a_panel_do_not_report_its_gaps_series_by_series(trained_store, wave_series):
    table = pd.DataFrame(wave_series["values"], columns=wave_series["columns"])
    panel = pd.concat(
        [
            table.drop(range(50, 50 + gap)).reindex(table.index).assign(site=f"s{gap}")
            for gap in (1, 2, 3)
        ]
    )
    panel["half"] = np.where(panel.index < 150, "early", "late")
    data = tvnn.read(panel, id_column="site", label_column="half")
    forecaster = forecaster_of("wave", trained_store)
    notices = [*data.notices, *labelled_matrices(forecaster, data.frames, "paper").notices]
    [said] = [notice.message for notice in notices if notice.code == "missing_values"]
    assert "12 missing values" in said
