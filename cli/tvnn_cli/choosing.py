"""Options that pick a stored model, some of a file's series, or the columns to show."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tvnn.errors import InputError, quote_some

if TYPE_CHECKING:
    from tvnn.series.frame import Frame
    from tvnn_forecast.inference.forecaster import Forecaster

IdOption = Annotated[
    list[str] | None,
    typer.Option("--id", metavar="ID", help="Only this subject or location. May be repeated."),
]
ShowOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column for the table and the plot. May be repeated."),
]


def load_forecaster(store: Path | None, choice: str | None) -> "Forecaster":
    from tvnn.store import Store
    from tvnn_forecast.inference.forecaster import Forecaster

    return Forecaster.load(Store(store).open("forecaster", choice))


def choose_frames(frames: list["Frame"], ids: Sequence[str] | None) -> list["Frame"]:
    if not ids:
        return frames
    frame_of = {frame.id: frame for frame in frames if frame.id is not None}
    if not frame_of:
        raise InputError("The file's series has no id. Leave out --id, or give --id-column.")
    return [frame_of[name] for name in choose_names("--id", list(frame_of), ids)]


def choose_names(option: str, known: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """`wanted` without repeats; empty if the option was left out."""
    if unknown := [name for name in wanted or () if name not in known]:
        raise InputError(f"{option} names {quote_some(unknown)}. Choose from {quote_some(known)}.")
    return list(dict.fromkeys(wanted or ()))
