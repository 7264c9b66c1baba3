"""The functions that the library and `tvnn.Client` share, each with its one signature.

A public method checks its arguments, reads the data and builds the result. The work between is a
method that `tvnn_library.local` does in this process, and `tvnn.client` asks of the services.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

from pydantic import Field, FiniteFloat, InstanceOf

from tvnn.arguments import (
    Data,
    Horizon,
    ModelChoice,
    Names,
    Seed,
    ShowProgress,
    StoreFolder,
    checked,
    chosen_frames,
    chosen_ids,
    dataset_of,
    experiment_of,
    read_for_model,
    settings_from,
)
from tvnn.descriptor import MIN_ROWS, too_few_rows
from tvnn.errors import InputError, TvnnError
from tvnn.messages import option
from tvnn.progress import Progress
from tvnn.results import (
    Anomalies,
    Backtest,
    Classification,
    Dataset,
    Dynamics,
    Forecast,
    Growth,
    Regimes,
    Rhythms,
)
from tvnn.results.frames import pandas_of
from tvnn.results.result import Outline, choose_names
from tvnn.schemas.anomalies import DEFAULT_LEVEL, AnomaliesResponse, AnomalySettings
from tvnn.schemas.backtest import DEFAULT_ORIGINS, BacktestPlan, HoldOut
from tvnn.schemas.common import KoopmanMatrix, Notice
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import (
    MAX_QUANTILES,
    Bound,
    Events,
    ForecastOptions,
    Kind,
    Threshold,
    thresholds_of,
)
from tvnn.schemas.growth import GrowthResponse, GrowthSettings
from tvnn.schemas.pattern import ClassifierInfo
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsResponse, RhythmsSettings
from tvnn.schemas.training import Recipe, TrainSettings
from tvnn.series.frame import Frame
from tvnn.series.nowcast import corrected
from tvnn.tables.options import with_replicates
from tvnn.tables.table import FORECAST_TOLERANCE

if TYPE_CHECKING:
    import pandas as pd

# A description completes the error's "Give ...".
Levels = Annotated[
    Sequence[Annotated[float, Field(gt=0, lt=1)]] | None,
    Field(
        max_length=MAX_QUANTILES,
        description=f"a list of up to {MAX_QUANTILES} levels between 0 and 1, such as 0.1,0.9",
    ),
]
Kinds = Annotated[
    dict[str, Kind] | None,
    Field(description=f"a kind for each column: {', '.join(get_args(Kind))}"),
]
Limit = Annotated[Bound, Field(description="a number, or a dict from columns to numbers")]
Thresholds = Annotated[
    Sequence[Threshold | Mapping[str, object]],
    Field(description="a list such as [{'column': 'glucose', 'below': 70}]"),
]
Moment = Annotated[
    str | int | FiniteFloat | InstanceOf[date] | None,
    Field(description="a date, a time or a number"),
]
Window = Annotated[int | None, Field(ge=3, description="a number of rows from 3 up")]
Blank = Annotated[
    FiniteFloat | str | list[str] | None, Field(description="a number, 'none', or wells")
]
Design = Annotated[object, Field(description="a file's path, a DataFrame, or a list of rows")]
Level = Annotated[str | float | None, Field(description="one of the design's levels")]
LabelWindow = Annotated[
    int | None, Field(ge=MIN_ROWS, description=f"a number of rows from {MIN_ROWS} up")
]
Period = Annotated[float | str | None, Field(description="a number, or text such as '24h'")]


@dataclass(frozen=True)
class Call:
    """What every function is given, once it has been checked and read."""

    dataset: Dataset
    ids: Names
    progress: bool | Progress
    model: ModelChoice = None
    store: str | Path | None = None
    training: TrainSettings | None = None
    """Set where a model is to be trained for this call alone."""

    @cached_property
    def frames(self) -> list[Frame]:
        """The series that `ids` picks."""
        return chosen_frames(self.dataset, self.ids)

    @property
    def unread(self) -> Outline:
        """Those that it picks and the reader refused, each with its error."""
        unread = self.dataset.unread
        picked: Iterable[str | None] = chosen_ids(self.dataset, self.ids) if self.ids else unread
        return [(id, unread[id]) for id in picked if id in unread]


class Api(ABC):
    @checked
    def forecast(
        self,
        data: Data,
        horizon: Horizon,
        *,
        model: ModelChoice = None,
        quantiles: Levels = None,
        known: Names = None,
        kinds: Kinds = None,
        koopman: bool = True,
        nowcast: bool = True,
        samples: int | None = None,
        above: Limit = None,
        below: Limit = None,
        thresholds: Thresholds = (),
        peaks: bool = False,
        id: Names = None,
        recipe: Recipe | None = None,
        seed: Seed | None = None,
        steps: int | None = None,
        store: StoreFolder = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Forecast:
        """Continues each series for `horizon` rows, with quantiles (0.1 and 0.9 by default).

        `model` is the pretrained `tvnn/base` by default. Giving `recipe`, `seed` or `steps` trains
        one on the data instead, and does not keep it. `id` picks some of the series.

        A folder of Parquet files is read part by part. A Dask DataFrame gives a lazy one, with the
        columns of `Forecast.to_arrow`.

        `known` names drivers whose future is known, such as holidays. The data then runs on for
        `horizon` rows in which only they have values, and the forecast is of the other columns.
        By default they are those that the model was trained with.

        `kinds` sets a column's kind of quantity, such as `{"spo2": "percent"}`, where it should not
        be inferred. `koopman=False` leaves out the Koopman matrix, which is quicker.

        Where the data has versions (`as_of`), its newest rows are first corrected for the reports
        that are still to come. `nowcast=False` takes them as they stand.

        `samples` asks for whole paths, and `peaks` for each column's peak. `above` and `below` ask
        for the chance of passing a value, as do `thresholds`, which are written as the service
        takes them. With any of these, `seed` fixes the paths, and is no reason to train.

        >>> table = pd.DataFrame({"hour": range(96), "glucose": [90, 120, 150, 110] * 24})
        >>> result = tvnn.forecast(table, horizon=3, above={"glucose": 140})
        >>> result.forecast["glucose"].round(-1).tolist()
        [90.0, 120.0, 150.0]
        >>> bool(result.chances()["any"][0] > 0.9)
        True
        """
        limits = [*thresholds, *thresholds_of(above, below)]
        events = settings_from(Events, samples=samples, seed=seed, thresholds=limits, peaks=peaks)
        training_seed = None if events.wanted else seed
        trains, unused = _training_asked(model, recipe=recipe, seed=training_seed, steps=steps)
        settings = settings_from(
            TrainSettings, horizon=horizon, recipe=recipe, seed=seed, steps=steps
        )
        read = self._read_whole if trains or id else self._read_lazily
        dataset = read_for_model(
            read, data, options | {"known": known}, self._drivers_of(model, store)
        )
        dataset = replace(dataset, notices=dataset.notices + unused)
        call = Call(dataset, id, progress, model, store, settings if trains else None)
        asked = ForecastOptions(
            **dict(events),
            horizon=horizon,
            quantiles=None if quantiles is None else [*quantiles],
            kinds=kinds,
            koopman=koopman,
            nowcast=nowcast,
        )
        # The pipeline words its own refusal of too many drivers.
        return self._forecast(
            call, asked.model_copy(update={"known": dataset.layout.known_columns})
        )

    @checked
    def backtest(
        self,
        data: Data,
        horizon: Horizon,
        *,
        model: ModelChoice = None,
        origins: int = DEFAULT_ORIGINS,
        season: int | None = None,
        start: Moment = None,
        end: Moment = None,
        hold_out: HoldOut = "rows",
        known: Names = None,
        nowcast: bool = True,
        complete: bool = False,
        id: Names = None,
        show: Names = None,
        train: bool = False,
        recipe: Recipe | None = None,
        seed: Seed | None = None,
        steps: int | None = None,
        store: StoreFolder = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Backtest:
        """Scores the model that `forecast` would use, from `origins` past times, beside baselines.

        `train=True`, or a training option, scores a model trained on the oldest 80% of the rows, or
        on those before `start`. With `hold_out="subjects"` it is trained on other subjects than
        those in `id` (by default every third), and these are scored from early in their runs.

        Only rows from `start` to `end` are scored. `season` is the seasonal baseline's period in
        rows. A large backtest keeps the past forecasts and the scores of only some series and
        columns, those in `show` first, unless it is to be `complete`.

        Where the data has versions, each origin sees only those that existed then.

        >>> table = pd.DataFrame({"hour": range(96), "glucose": [90, 120, 150, 110] * 24})
        >>> scores = tvnn.backtest(table, horizon=2, origins=5)
        >>> scores.skill > 0.9, len(scores.forecast_frame())
        (True, 10)
        """
        if train and model is not None:
            named = option("model") + " names a model, and " + option("train")
            raise InputError(named + " asks for a new one. Leave one out.")
        trains, unused = _training_asked(
            model, train=train or None, recipe=recipe, seed=seed, steps=steps
        )
        settings = settings_from(
            TrainSettings, horizon=horizon, recipe=recipe, seed=seed, steps=steps
        )
        dataset = read_for_model(
            dataset_of, data, options | {"known": known}, self._drivers_of(model, store)
        )
        plan = settings_from(
            BacktestPlan,
            origins=origins,
            season=season,
            start=_written(start),
            end=_written(end),
            hold_out=hold_out,
            known=dataset.layout.known_columns,
            nowcast=nowcast,
        )
        dataset = replace(dataset, notices=dataset.notices + unused)
        call = Call(dataset, id, progress, model, store, settings if trains else None)
        shown = choose_names(option("show"), dataset.columns, show)
        result = self._backtest(call, horizon, plan, shown, complete)
        choose_names(option("show"), result.methods[0].by_column, shown)  # The model may lack one.
        return result

    @checked
    def anomalies(
        self,
        data: Data,
        *,
        level: float = DEFAULT_LEVEL,
        start: Moment = None,
        nowcast: bool = True,
        id: Names = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Anomalies:
        """The rows, from `start` on, outside the band of `level` that earlier rows gave for them.

        An outbreak does not become the baseline, until it has lasted long enough to be a new level.

        >>> table = pd.DataFrame({"week": range(1, 43), "cases": [3, 5, 2, 4] * 10 + [19, 24]})
        >>> tvnn.anomalies(table).to_frame()["time"].tolist()
        [41, 42]
        """
        settings = settings_from(
            AnomalySettings, level=level, start=_written(start), nowcast=nowcast
        )
        call = Call(dataset := dataset_of(data, options).without_drivers(), id, progress)
        response, frames = self._anomalies(call, settings), corrected(call.frames, nowcast)[0]
        return Anomalies.of(response, frames, dataset.notices, dataset.like)

    @checked
    def dynamics(
        self,
        data: Data,
        *,
        model: ModelChoice = None,
        id: Names = None,
        store: StoreFolder = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Dynamics:
        """Each series' modes and change points, and a Koopman matrix for each of its segments.

        The matrices are those of `model`, which is the pretrained `tvnn/base` by default.

        >>> hours = np.arange(240)
        >>> table = pd.DataFrame({"hour": hours, "activity": np.sin(2 * np.pi * hours / 24)})
        >>> result = tvnn.dynamics(table)
        >>> round(result.modes[0].period), result.change_points
        (24, [])
        """
        call = Call(dataset := dataset_of(data, options), id, progress, model, store)
        return Dynamics(call.frames, self._dynamics(call), dataset.notices, dataset.like)

    @checked
    def growth(
        self,
        data: Data,
        *,
        blank: Blank = None,
        design: Design = None,
        by: Names = None,
        control: Level = None,
        window: Window = None,
        nowcast: bool = True,
        id: Names = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Growth:
        """Each column's newest growth rate and, for a curve, its doubling time, lag and plateau.

        `blank` is the background: wells, a number or "none". By default it is taken from blank
        wells, or fitted. The newest rate is over `window` rows, or as many as it has held for.
        Data with versions is nowcast first, unless `nowcast=False`.

        `design` is a plate map, and `by` names its columns, or the data's, that make the groups.
        Each pair of groups is compared, or each group with the level that `control` names.

        >>> days = np.arange(20)
        >>> table = pd.DataFrame({"day": days, "cases": np.rint(100 * 2 ** (days / 5))})
        >>> round(tvnn.growth(table).growth[0].doubling_time, 1)
        5.0
        """
        dataset, groups = experiment_of(data, options, design, by, control)
        settings = settings_from(GrowthSettings, blank=blank, window=window, **groups)
        frames, notices = corrected(chosen_frames(dataset, id), nowcast)
        response = self._growth(Call(replace(dataset, frames=frames), None, progress), settings)
        return Growth.of(response, frames, dataset.notices + notices, dataset.like)

    @checked
    def rhythms(
        self,
        data: Data,
        *,
        period: Period = None,
        design: Design = None,
        by: Names = None,
        control: Level = None,
        id: Names = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Rhythms:
        """Each column's period, amplitude, peak time and mesor, with a p-value and a q-value.

        `period` is in the result's `time_unit`, or text such as "24h". The default is a search.

        `design` is a sample sheet, and `by` names its columns, or the data's, that make the groups.
        An AnnData's design is its `obs`. Groups are compared in pairs, or each with `control`.

        >>> hours = np.arange(0, 48, 2)
        >>> genes = pd.DataFrame({"hour": hours, "Per2": 5 + np.cos((hours - 14) * np.pi / 12)})
        >>> round(tvnn.rhythms(genes, period=24).rhythms[0].peak)
        14
        """
        dataset, groups = experiment_of(data, options, design, by, control)
        settings = settings_from(RhythmsSettings, period=period, **groups)
        call = Call(dataset, id, progress)
        return Rhythms.of(self._rhythms(call, settings), call.frames, dataset.notices, dataset.like)

    @checked
    def regimes(
        self,
        data: Data,
        classifier: ModelChoice = None,
        *,
        id: Names = None,
        store: StoreFolder = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> "Regimes | pd.DataFrame":
        """Finds each series' regimes with no labels, describes them, and names their spans.

        Given a `classifier`, it returns the table of `classify` instead, with the held-out score in
        `.attrs["tested"]`.

        >>> rows = np.arange(400)
        >>> table = pd.DataFrame({"x": np.sin(2 * np.pi * rows / np.where(rows < 200, 20, 8))})
        >>> tvnn.regimes(table).describe()["period"].round().tolist()
        [20.0, 8.0]
        """
        if classifier is not None:
            labelled = self._classify(
                Call(dataset_of(data, options), id, progress, classifier, store)
            )
            table = pandas_of(labelled.to_frame()).drop(columns=[] if labelled.with_ids else "id")
            table.attrs["tested"] = labelled.tested
            return table
        call = Call(dataset := dataset_of(data, options, with_replicates), id, progress)
        return Regimes.of(self._regimes(call), call.frames, dataset.notices, dataset.like)

    @checked
    def classify(
        self,
        data: "Data | Sequence[KoopmanMatrix]",
        model: ModelChoice = None,
        *,
        window: LabelWindow = None,
        id: Names = None,
        store: StoreFolder = None,
        progress: ShowProgress = True,
        **options: Any,
    ) -> Classification:
        """Names the regime of each window of the data, or of each of a list of Koopman matrices.

        Without a `model`, `tvnn/patterns` labels each column apart, in windows of `window` rows:
        by default the whole series, up to 256.

        >>> rows = np.arange(100)
        >>> table = pd.DataFrame({"pulse": np.sin(rows / 2), "weight": 60 + rows / 10})
        >>> tvnn.classify(table).to_frame()["label"].tolist()
        ['oscillating', 'rising']
        """
        if isinstance(data, list | tuple) and all(isinstance(m, KoopmanMatrix) for m in data):
            return self._classify_matrices(cast(list[KoopmanMatrix], data), model, store)
        dataset = dataset_of(cast(Data, data), options)
        return self._classify(Call(dataset, id, progress, model, store), window)

    def _classify(self, call: Call, window: int | None = None) -> Classification:
        """A classifier that is bound to a forecaster gets that version's matrices."""
        call, classifier = self._choose_classifier(call)
        if classifier.forecaster is None:
            labelled = self._classify_series(call, window)
            ids, notices = labelled.ids, [*call.dataset.notices, *labelled.notices]
        elif window is not None:
            raise InputError(
                f"The classifier {classifier.name} labels the segments of the forecaster "
                f"{classifier.forecaster}, and takes no " + option("window") + ".",
                code="invalid_window",
            )
        else:
            outcomes = self._dynamics(replace(call, model=classifier.forecaster))
            for at, frame in enumerate(call.frames):
                if len(frame) < MIN_ROWS:  # Enough for a matrix, but not for a label.
                    outcomes[at] = too_few_rows(frame)
            dynamics = Dynamics(call.frames, outcomes, call.dataset.notices)
            matrices = [matrix for each in dynamics.responses for matrix in each.matrices]
            labelled = self._classify_matrices(matrices, call.model, call.store)
            ids = [each.id for each in dynamics.responses for _ in each.matrices]
            notices = dynamics.notices
        answered = set(ids)
        return replace(
            labelled,
            ids=ids,
            notices=list(dict.fromkeys(notices)),
            frames=[frame for frame in call.frames if frame.id in answered],
            like=call.dataset.like,
            with_ids=len(call.dataset.frames) > 1,
        )

    def _read_whole(self, data: Data, options: Mapping[str, Any]) -> Dataset:
        """For `_forecast`, which reports the series that could not be read."""
        return dataset_of(data, options, tolerance=FORECAST_TOLERANCE)

    def _read_lazily(self, data: Data, options: Mapping[str, Any]) -> Dataset:
        """For `_forecast`, which may be able to take the data part by part."""
        return self._read_whole(data, options)

    @staticmethod
    def _drivers_of(model: ModelChoice, store: str | Path | None) -> Sequence[str]:
        """Those that the model was trained with, where its card is at hand."""
        return ()

    @abstractmethod
    def _forecast(self, call: Call, options: ForecastOptions) -> Forecast: ...

    @abstractmethod
    def _backtest(
        self, call: Call, horizon: int, plan: BacktestPlan, shown: list[str], complete: bool
    ) -> Backtest: ...

    @abstractmethod
    def _anomalies(self, call: Call, settings: AnomalySettings) -> AnomaliesResponse: ...

    @abstractmethod
    def _dynamics(self, call: Call) -> list[DynamicsResponse | TvnnError]: ...

    @abstractmethod
    def _growth(self, call: Call, settings: GrowthSettings) -> GrowthResponse: ...

    @abstractmethod
    def _rhythms(self, call: Call, settings: RhythmsSettings) -> RhythmsResponse: ...

    @abstractmethod
    def _regimes(self, call: Call) -> RegimesResponse: ...

    @abstractmethod
    def _choose_classifier(self, call: Call) -> tuple[Call, ClassifierInfo]:
        """The classifier that the call means, and the call with that very version named."""

    @abstractmethod
    def _classify_series(self, call: Call, window: int | None) -> Classification: ...

    @abstractmethod
    def _classify_matrices(
        self, matrices: Sequence[KoopmanMatrix], model: ModelChoice, store: str | Path | None
    ) -> Classification: ...


def _written(time: Moment) -> str | float | None:
    return time.isoformat() if isinstance(time, date) else time


def _training_asked(model: object, **options: object) -> tuple[bool, list[Notice]]:
    """Whether any of these training options was given. A named model overrules them."""
    given = [name for name, value in options.items() if value is not None]
    if given and model is not None:
        message = f"A model was named, so none is trained, and {given[0]} has no effect."
        return False, [Notice(code="option_unused", message=message)]
    return bool(given), []
