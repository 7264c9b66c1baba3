"""`tvnn.dynamics`, `tvnn.growth`, `tvnn.rhythms` and `tvnn.regimes`."""

from typing import Annotated, Unpack

from pydantic import Field

from tvnn.errors import TvnnError
from tvnn.results import Dynamics, Growth, Regimes, Rhythms
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.tables.options import for_each_column, with_replicates
from tvnn_forecast.analysis.dynamics.analyse import analyse
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_library.arguments import Names, ShowProgress, StoreFolder, checked
from tvnn_library.models import ModelChoice, forecaster_of
from tvnn_library.progress import showing
from tvnn_library.reading import Data, Reading, chosen_frames, dataset_of

Window = Annotated[int | None, Field(ge=3, description="a number of rows from 3 up")]
Period = Annotated[float | str | None, Field(description="a number, or text such as '24h'")]


@checked
def dynamics(
    data: Data,
    *,
    model: ModelChoice = None,
    id: Names = None,
    store: StoreFolder = None,
    progress: ShowProgress = True,
    **options: Unpack[Reading],
) -> Dynamics:
    """Each series' modes and change points, and a Koopman matrix for each of its segments.

    The matrices are those of `model`, which is the pretrained `tvnn/base` by default.

    >>> result = tvnn.dynamics(table)
    >>> result.modes[0].period, result.change_points
    """
    forecaster, dataset = forecaster_of(model, store), dataset_of(data, options)
    frames = chosen_frames(dataset, id)
    outcomes: list[DynamicsResponse | TvnnError] = []
    with showing("Describing", progress) as report:
        for frame in frames:
            try:
                outcomes.append(analyse(forecaster, frame, dataset.notices))
            except TvnnError as error:
                outcomes.append(error)
            report(len(outcomes) / len(frames), f"of {len(frames):,} series")
    return Dynamics(frames, outcomes, dataset.notices, dataset.like)


@checked
def growth(
    data: Data,
    *,
    window: Window = None,
    id: Names = None,
    progress: ShowProgress = True,
    **options: Unpack[Reading],
) -> Growth:
    """Each column's newest growth rate and, for a growth curve, its fastest rate, lag and plateau.

    The newest rate is over `window` rows or, by default, as many as it has held for.

    >>> tvnn.growth(plate).to_frame()[["column", "max_rate", "lag", "plateau"]]
    """
    from tvnn_forecast.analysis.growth.analyse import measure_growth

    dataset = dataset_of(data, options, adapt=for_each_column)
    frames = chosen_frames(dataset, id)
    with showing("Measuring", progress) as report:
        response = measure_growth(frames, window, progress=report)
    return Growth.of(response, frames, dataset.notices, dataset.like)


@checked
def rhythms(
    data: Data, *, period: Period = None, id: Names = None, **options: Unpack[Reading]
) -> Rhythms:
    """Each column's period, amplitude and peak time, with a p-value and a q-value.

    `period` is in the result's `time_unit`, or text such as "24h". The default is a search.

    >>> tvnn.rhythms(genes, period=24).to_frame().query("q < 0.05")
    """
    from tvnn_forecast.analysis.rhythms.analyse import find_rhythms

    dataset = dataset_of(data, options, adapt=for_each_column)
    frames = chosen_frames(dataset, id)
    return Rhythms.of(find_rhythms(frames, period), frames, dataset.notices, dataset.like)


@checked
def regimes(
    data: Data, *, id: Names = None, progress: ShowProgress = True, **options: Unpack[Reading]
) -> Regimes:
    """Finds each series' regimes with no labels, and describes them.

    >>> result = tvnn.regimes(table)
    >>> result.to_frame(), result.describe()
    """
    dataset = dataset_of(data, options, adapt=with_replicates)
    frames = chosen_frames(dataset, id)
    with showing("Searching", progress) as report:
        response = describe_regimes(frames, progress=report)
    return Regimes.of(response, frames, dataset.notices, dataset.like)
