"""Tells a choice of the pretrained forecaster from one of a stored model."""

from tvnn.errors import NotFoundError, quote
from tvnn_forecast.inference.base import BASE, load_base
from tvnn_forecast.inference.forecaster import Forecaster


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
