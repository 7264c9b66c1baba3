"""Opens a stored forecaster, of either kind and any format."""

from collections.abc import Mapping

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError

from tvnn.errors import DamagedModelError, TvnnError
from tvnn.schemas.common import ModelRef
from tvnn.series.frame import Frame
from tvnn.store import StoredModel
from tvnn_forecast.inference.adapted import AdaptedForecaster
from tvnn_forecast.inference.card import FINGERPRINTS, SERVED_FILES, ModelCard
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.from_scratch.forecaster import ScratchForecaster

TrainedForecaster = AdaptedForecaster | ScratchForecaster


def forecaster_from(
    ref: ModelRef, card: ModelCard, files: Mapping[str, bytes]
) -> TrainedForecaster:
    kind = AdaptedForecaster if card.adapted_from else ScratchForecaster
    forecaster = kind(ref, card, files)
    forecaster.nbytes = sum(map(len, files.values()))
    if FINGERPRINTS in files:
        forecaster.fingerprints = Fingerprints.load(files[FINGERPRINTS])
    return forecaster


def load_forecaster(stored: StoredModel) -> TrainedForecaster:
    """Reads the version whole, and makes one forecast to prove it."""
    try:
        card = ModelCard.model_validate(stored.meta)
        paths = (stored.path / name for name in SERVED_FILES)
        files = {path.name: path.read_bytes() for path in paths if path.exists()}
        forecaster = forecaster_from(stored.ref, card, files)
        rows = np.ones((card.min_rows, len(card.columns)))
        forecaster.predict(Frame.from_values(card.columns, rows), 1)
    except (TvnnError, OSError, ValidationError, SafetensorError, LookupError) as error:
        cause = error if isinstance(error, TvnnError) else "its files do not make a model"
        raise DamagedModelError(
            f"The forecaster {stored.ref} is damaged: {cause}. Train it again, or go back to "
            f"an earlier version with `tvnn models rollback {stored.ref.name}`."
        ) from error
    return forecaster
