"""Opens a forecaster, stored or pretrained, with the runner that its card names."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError

from tvnn.errors import DamagedModelError, NotFoundError, TvnnError, quote
from tvnn.messages import command
from tvnn.schemas.common import ModelRef
from tvnn.series.frame import Frame
from tvnn.store import StoredModel
from tvnn_forecast import weights
from tvnn_forecast.inference.card import (
    FORECAST_GRAPH,
    OPERATOR_GRAPH,
    SERVED_FILES,
    GraphSpec,
    Interface,
    ModelCard,
)
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.inference.runners.adapted import AdaptedRunner
from tvnn_forecast.inference.runners.point import PointRunner
from tvnn_forecast.inference.runners.quantile import QuantileRunner

BASE = "tvnn/base"
RUNNERS: dict[Interface, type[Forecaster]] = {
    "point-1": PointRunner,
    "quantile-1": QuantileRunner,
    "quantile-2": AdaptedRunner,
}


def forecaster_from(ref: ModelRef, spec: GraphSpec, files: Mapping[str, bytes]) -> Forecaster:
    return RUNNERS[spec.interface](ref, spec, files)


def load_forecaster(stored: StoredModel) -> Forecaster:
    """Reads the version whole, and makes one forecast to prove it."""
    try:
        card = ModelCard.model_validate(stored.meta)
        paths = (stored.path / name for name in SERVED_FILES)
        files = {path.name: path.read_bytes() for path in paths if path.exists()}
        forecaster = forecaster_from(stored.ref, card, files)
        rows = np.ones((card.min_rows, len(card.columns)))
        forecast_one(forecaster, Query(Frame.from_values(card.columns, rows), 1)).payload()
    except (TvnnError, OSError, ValidationError, SafetensorError, LookupError) as error:
        cause = error if isinstance(error, TvnnError) else "its files do not make a model"
        raise DamagedModelError(
            f"The forecaster {stored.ref} is damaged: {cause}. Train it again, or go back to an "
            "earlier version with " + command(f"models rollback {stored.ref.name}") + "."
        ) from error
    return forecaster


def load_pretrained(folder: Path) -> Forecaster:
    """From the files that `tvnn pretrain` wrote there."""
    names = {FORECAST_GRAPH: weights.GRAPH, OPERATOR_GRAPH: weights.OPERATOR_GRAPH}
    files = {name: (folder / file).read_bytes() for name, file in names.items()}
    ref = ModelRef(name=BASE, version=hashlib.sha256(b"".join(files.values())).hexdigest()[:8])
    spec = GraphSpec.model_validate_json((folder / weights.SPEC).read_bytes())
    return forecaster_from(ref, spec, files)


@cache
def load_base() -> Forecaster:
    return load_pretrained(weights.FOLDER)


def built_in(choice: str) -> Forecaster | None:
    """For `tvnn/base` or `tvnn/base@version`. None for any other name."""
    name, pinned, version = choice.partition("@")
    if name != BASE:
        return None
    base = load_base()
    if pinned and version != base.ref.version:
        raise NotFoundError(
            f"This release has {base.ref}, and no version {quote(version)} of it. "
            "Leave the version out, or install the release that had it.",
            code="unknown_model",
        )
    return base
