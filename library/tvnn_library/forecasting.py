"""`tvnn.forecast`."""

from collections.abc import Sequence
from typing import Annotated, Unpack

from pydantic import Field

from tvnn.errors import TvnnError
from tvnn.results import Forecast
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import DEFAULT_QUANTILES, MAX_QUANTILES, ForecastResponse
from tvnn.schemas.training import Recipe
from tvnn_forecast.inference.forecaster import Query
from tvnn_forecast.inference.ragged import predict_from_last_values
from tvnn_library.arguments import Horizon, Names, Seed, ShowProgress, StoreFolder, checked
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


@checked
def forecast(
    data: Data,
    horizon: Horizon,
    *,
    model: ModelChoice = None,
    quantiles: Levels = None,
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

    >>> result = tvnn.forecast(table, horizon=8, quantiles=[0.1, 0.9], id_column="site")
    >>> result.to_frame()
    """
    training, unused = training_asked(model, recipe=recipe, seed=seed, steps=steps)
    dataset = dataset_of(data, options)
    frames, notices = chosen_frames(dataset, id), dataset.notices + unused
    if training:
        model = train(dataset, horizon, recipe=recipe, seed=seed, steps=steps, progress=progress)
        notices = [*model.notices, Notice(code="trained", message=model.summary())]
    forecaster = forecaster_of(model, store)
    levels = DEFAULT_QUANTILES if quantiles is None else quantiles
    outcomes: list[ForecastResponse | TvnnError] = []
    with showing("Forecasting", progress) as report:
        for start in range(0, len(frames), SERIES_AT_ONCE):
            queries = [Query(frame, horizon, levels) for frame in frames[start:][:SERIES_AT_ONCE]]
            for each in predict_from_last_values(forecaster.predict_many, queries):
                outcomes.append(each if isinstance(each, TvnnError) else each.response(notices))
            report(len(outcomes) / len(frames), f"of {len(frames):,} series")
    return Forecast(frames, outcomes, notices, dataset.like)
