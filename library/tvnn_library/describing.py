"""`tvnn.dynamics`."""

from typing import Unpack

from tvnn.errors import TvnnError
from tvnn.results import Dynamics
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn_forecast.dynamics.analyse import analyse
from tvnn_library.arguments import Names, ShowProgress, StoreFolder, checked
from tvnn_library.models import ModelChoice, forecaster_of
from tvnn_library.progress import showing
from tvnn_library.reading import Data, Reading, chosen_frames, dataset_of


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
