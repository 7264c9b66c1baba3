"""The work behind `tvnn.forecast` and the others of `tvnn.api`, done in the caller's process.

Each method imports what only it needs, so that a forecast starts quickly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from tvnn.api import Api, Call
from tvnn.arguments import Data, ModelChoice, chosen_frames, read_options
from tvnn.errors import TvnnError
from tvnn.progress import showing
from tvnn.results import Backtest, Classification, Dataset, Forecast
from tvnn.schemas.anomalies import AnomaliesResponse, AnomalySettings
from tvnn.schemas.backtest import BacktestPlan
from tvnn.schemas.common import KoopmanMatrix, Notice
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import ForecastOptions
from tvnn.schemas.growth import GrowthResponse, GrowthSettings
from tvnn.schemas.pattern import ClassifierInfo
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsResponse, RhythmsSettings
from tvnn_forecast.inference.sampling import check_path_cells
from tvnn_library import partitions
from tvnn_library.forecasting import forecast_frames
from tvnn_library.models import drivers_of, forecaster_of, train
from tvnn_library.partitions import PartForecaster, Partitioned

COLUMNS_AS_SUBJECTS = Notice(
    code="columns_as_subjects",
    message="The data is one series, so each column is taken as a subject, with its name as id.",
)


class Local(Api):
    def _read_lazily(self, data: Data, options: Mapping[str, Any]) -> Dataset:
        if partitions.is_dask(data) or partitions.is_folder(data):
            return Partitioned.sampled(data, read_options(**options))
        return self._read_whole(data, options)

    def _forecast(self, call: Call, options: ForecastOptions) -> Forecast:
        dataset, frames, model = call.dataset, call.frames, call.model
        if isinstance(dataset, Partitioned):
            work = PartForecaster.of(dataset, forecaster_of(model, call.store), options)
            if partitions.is_dask(dataset.source):
                return cast(Forecast, partitions.forecast_dask(dataset, work, dataset.source))
            with showing("Forecasting", call.progress) as report:
                return partitions.forecast_folder(dataset, work, report)
        notices = dataset.notices
        check_path_cells(
            (options.samples or 0) * options.horizon * len(frames) * len(dataset.columns)
        )
        if call.training:
            model = train(dataset.without_drivers(), **dict(call.training), progress=call.progress)
            notices = [*model.notices, Notice(code="trained", message=model.summary())]
        forecaster = forecaster_of(model, call.store)
        with showing("Forecasting", call.progress) as report:
            outline, blocks, outcomes = forecast_frames(
                forecaster, frames, options, notices, report
            )
        outline = [*outline, *call.unread]
        return Forecast(frames, outcomes, notices, dataset.like, outline, blocks, forecaster.ref)

    def _backtest(
        self, call: Call, horizon: int, plan: BacktestPlan, shown: list[str], complete: bool
    ) -> Backtest:
        from tvnn_forecast.analysis.backtest.run import PlannedBacktest
        from tvnn_forecast.analysis.backtest.split import columns_as_subjects

        dataset = call.dataset
        if call.training and plan.hold_out == "subjects" and len(dataset.frames) == 1:
            subjects = columns_as_subjects(dataset.frames[0], dataset.layout.known_columns)
            notices = [*dataset.notices, COLUMNS_AS_SUBJECTS]
            dataset = replace(dataset, frames=subjects, notices=notices)
        frames = chosen_frames(dataset, call.ids)
        with showing("Backtesting", call.progress) as report:
            if call.training:
                from tvnn_forecast.training.backtest import train_and_backtest

                scores = train_and_backtest(
                    dataset.frames,
                    call.training,
                    plan,
                    scored=frames if call.ids else None,
                    shown_columns=shown,
                    complete=complete,
                    progress=report,
                )
            else:
                planned = PlannedBacktest(
                    forecaster_of(call.model, call.store), frames, horizon, plan
                )
                scores = planned.run(shown, complete, report)
        return Backtest.of(scores, frames, dataset.notices, dataset.like)

    def _anomalies(self, call: Call, settings: AnomalySettings) -> AnomaliesResponse:
        from tvnn_forecast.analysis.anomalies import find_anomalies

        with showing("Comparing", call.progress) as report:
            return find_anomalies(call.frames, settings, progress=report)

    def _dynamics(self, call: Call) -> list[DynamicsResponse | TvnnError]:
        from tvnn_forecast.analysis.dynamics.analyse import analyse

        forecaster = forecaster_of(call.model, call.store)
        outcomes: list[DynamicsResponse | TvnnError] = []
        with showing("Describing", call.progress) as report:
            for frame in call.frames:
                try:
                    outcomes.append(analyse(forecaster, frame, call.dataset.notices))
                except TvnnError as error:
                    outcomes.append(error)
                report(len(outcomes) / len(call.frames), f"of {len(call.frames):,} series")
        return outcomes

    def _growth(self, call: Call, settings: GrowthSettings) -> GrowthResponse:
        from tvnn_forecast.analysis.growth.analyse import measure_growth

        with showing("Measuring", call.progress) as report:
            return measure_growth(call.frames, settings, progress=report)

    def _rhythms(self, call: Call, settings: RhythmsSettings) -> RhythmsResponse:
        from tvnn_forecast.analysis.rhythms.analyse import find_rhythms

        return find_rhythms(call.frames, settings)

    def _regimes(self, call: Call) -> RegimesResponse:
        from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
        from tvnn_library.classifying import classify_columns

        with showing("Searching", call.progress) as report:
            found = describe_regimes(call.frames, progress=report)
            return found.named(classify_columns)

    _drivers_of = staticmethod(drivers_of)

    def _choose_classifier(self, call: Call) -> tuple[Call, ClassifierInfo]:
        from tvnn_library.classifying import choose_classifier

        return choose_classifier(call)

    def _classify_series(self, call: Call, window: int | None) -> Classification:
        from tvnn_library.classifying import classify_series

        return classify_series(call, window)

    def _classify_matrices(
        self, matrices: Sequence[KoopmanMatrix], model: ModelChoice, store: str | Path | None
    ) -> Classification:
        from tvnn_library.classifying import classify_matrices

        return classify_matrices(matrices, model, store)


local = Local()
"""Its messages name options as the command line does. `tvnn.forecast` and the rest reword them."""
