"""`tvnn.forecast`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Unpack

from pydantic import Field

from tvnn.errors import TvnnError
from tvnn.results import Forecast
from tvnn.schemas.common import Notice
from tvnn.schemas.events import Bound, Events, Threshold, thresholds_of
from tvnn.schemas.forecast import DEFAULT_QUANTILES, MAX_QUANTILES, ForecastResponse
from tvnn.schemas.training import Recipe
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.pipeline import Query
from tvnn_forecast.inference.sampling import check_path_cells
from tvnn_library.arguments import (
    Horizon,
    Names,
    Seed,
    ShowProgress,
    StoreFolder,
    checked,
    settings_from,
)
from tvnn_library.models import ModelChoice, forecaster_of, train, training_asked
from tvnn_library.progress import showing
from tvnn_library.reading import Data, Reading, chosen_frames, dataset_of

SERIES_AT_ONCE = 256

Levels = Annotated[
    Sequence[Annotated[float, Field(gt=0, lt=1)]] | None,
    Field(
        max_length=MAX_QUANTILES,
        description=f"a list of up to {MAX_QUANTILES} levels between 0 and 1, such as 0.1,0.9",
    ),
]
Limit = Annotated[Bound, Field(description="a number, or a dict from columns to numbers")]
Thresholds = Annotated[
    Sequence[Threshold | Mapping[str, object]],
    Field(description="a list such as [{'column': 'glucose', 'below': 70}]"),
]


@checked
def forecast(
    data: Data,
    horizon: Horizon,
    *,
    model: ModelChoice = None,
    quantiles: Levels = None,
    known: Names = None,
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
    **options: Unpack[Reading],
) -> Forecast:
    """Continues each series for `horizon` rows, with quantiles (0.1 and 0.9 by default).

    `model` is the pretrained `tvnn/base` by default. Giving `recipe`, `seed` or `steps` trains one
    on the data instead, and does not keep it. `id` picks some of the series.

    `known` names drivers whose future is known, such as holidays. The data then runs on for
    `horizon` rows in which only they have values, and the forecast is of the other columns.

    `samples` asks for whole paths, and `peaks` for each column's peak. `above` and `below` ask for
    the chance of passing a value, as do `thresholds`, which are written as the service takes them.
    With any of these, `seed` fixes the paths, and is no reason to train.

    >>> result = tvnn.forecast(table, horizon=8, quantiles=[0.1, 0.9], id_column="site")
    >>> result.to_frame()
    >>> tvnn.forecast(table, horizon=12, below={"glucose": 70}).chances()
    """
    limits = [*thresholds, *thresholds_of(above, below)]
    asked = settings_from(Events, samples=samples, seed=seed, thresholds=limits, peaks=peaks)
    events = asked if asked.wanted else None
    training, unused = training_asked(
        model, recipe=recipe, seed=None if events else seed, steps=steps
    )
    dataset = dataset_of(data, options, known=known)
    frames, notices = chosen_frames(dataset, id), dataset.notices + unused
    check_path_cells((samples or 0) * horizon * len(frames) * len(dataset.columns))
    if training:
        targets = dataset.without_drivers()
        model = train(targets, horizon, recipe=recipe, seed=seed, steps=steps, progress=progress)
        notices = [*model.notices, Notice(code="trained", message=model.summary())]
    forecaster = forecaster_of(model, store)
    levels = DEFAULT_QUANTILES if quantiles is None else quantiles
    outcomes: list[ForecastResponse | TvnnError] = []
    with showing("Forecasting", progress) as report:
        for start in range(0, len(frames), SERIES_AT_ONCE):
            part = frames[start : start + SERIES_AT_ONCE]
            for each in pipeline.forecast(
                forecaster,
                [Query(f, horizon, levels, events, dataset.layout.known_columns) for f in part],
            ):
                outcomes.append(each if isinstance(each, TvnnError) else each.response(notices))
            report(len(outcomes) / len(frames), f"of {len(frames):,} series")
    return Forecast(frames, outcomes, notices, dataset.like)
