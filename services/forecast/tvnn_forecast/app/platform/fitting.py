"""Which stored forecasters can read a user's series, and which were trained on them."""

from collections.abc import Sequence

from safetensors import SafetensorError

from tvnn.series.frame import Frame
from tvnn.series.step import Step
from tvnn.store import Store, StoredModel
from tvnn_forecast.inference.card import CLASSIFIER_FINGERPRINTS, FINGERPRINTS
from tvnn_forecast.inference.fingerprints import Fingerprints


def able_to_read(store: Store, frame: Frame, or_related: bool = False) -> list[StoredModel]:
    """Every version with columns that the series has, at its step: the widest, then the newest.

    A model that holds related runs can forecast other columns too, such as the next plate's wells.
    Its step is then all that there is to go by, and one with no unit would match nearly any file's.
    """
    present, step = set(frame.columns), frame.axis.step

    def fits(model: StoredModel) -> bool:
        own = Step.model_validate(model.meta["step"])
        alike = (own.seconds is None) == (step.seconds is None)
        related = or_related and alike and bool(model.meta.get("related_runs"))
        return own.matches(step) and (related or present.issuperset(model.meta["columns"]))

    fitting = [*filter(fits, store.versions("forecaster"))]
    fitting.sort(key=lambda model: (len(model.meta["columns"]), model.created), reverse=True)
    return fitting


def was_trained_on(model: StoredModel, frames: Sequence[Frame]) -> bool:
    """Equal column names do not make two files one experiment; equal rows do."""
    file = FINGERPRINTS if model.kind == "forecaster" else CLASSIFIER_FINGERPRINTS
    try:
        fingerprints = Fingerprints.load((model.path / file).read_bytes())
    except (OSError, SafetensorError):  # Format 1 has none.
        return False
    return fingerprints.continued_by([frame.select(model.meta["columns"]) for frame in frames])
