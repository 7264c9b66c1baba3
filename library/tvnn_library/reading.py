"""`tvnn.read`, and how every other function takes its data."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypedDict, Unpack

from tvnn.errors import InputError
from tvnn.results import Dataset
from tvnn.results.choosing import choose_names
from tvnn.series.frame import Frame
from tvnn.series.repairs import Repeats, Zeros
from tvnn.tables.options import DateOrder, DecimalMark, ReadOptions, WeekSystem
from tvnn.tables.table import Table
from tvnn_library.arguments import Names, checked, settings_from

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "pd.DataFrame | pd.Series | str | os.PathLike[str] | Table"


class Reading(TypedDict, total=False):
    """`ReadOptions` as keywords. Where that takes text, these also take numbers and lists."""

    time_column: str | Sequence[str] | None
    id_column: str | Sequence[str] | None
    columns: str | Sequence[str] | None
    transpose: bool
    table: str | int | None
    date_order: DateOrder | None
    week_system: WeekSystem | None
    decimal: DecimalMark | None
    step: str | float | None
    missing: str | float | Sequence[str | float] | None
    skip_rows: int | None
    skip_footer: int | None
    header_row: int | None
    rename: str | Mapping[str, str] | None
    replace: str | Mapping[str, float] | None
    strip: str | Sequence[str] | None
    repeats: Repeats | None
    zeros: Zeros | None
    as_of: str | None


@checked
def read(
    data: Data, *, label_column: str | None = None, known: Names = None, **options: Unpack[Reading]
) -> Dataset:
    """Reads a DataFrame or a file, wide or long, and says what was assumed or repaired.

    >>> data = tvnn.read(table, id_column="site")
    >>> data.ids, data.columns, data.notices
    """
    return dataset_of(data, options, label_column, known=known)


def dataset_of(
    data: Data,
    options: Reading,
    label_column: str | None = None,
    adapt: Callable[[ReadOptions], ReadOptions] | None = None,
    known: Names = None,
) -> Dataset:
    named = {"label_column": label_column, "known": known, **options}
    given = {name: _as_option(name, value) for name, value in named.items() if value is not None}
    if not isinstance(data, Table):
        settings = settings_from(ReadOptions, **given)
        return Dataset.read(data, adapt(settings) if adapt else settings)
    if others := [name for name in given if name != "known"]:
        raise InputError(f"`data` is read already. Give `{others[0]}` to tvnn.read.")
    dataset = data if isinstance(data, Dataset) else Dataset(data.frames, data.notices, data.layout)
    return dataset.with_drivers(known)


def chosen_frames(dataset: Table, ids: Names) -> list[Frame]:
    """Those with these ids, or all of them."""
    if not ids:
        return dataset.frames
    frame_of = {frame.id: frame for frame in dataset.frames if frame.id is not None}
    if not frame_of:
        raise InputError("The series has no id. Leave out --id, or give --id-column.")
    return [frame_of[name] for name in choose_names("--id", frame_of, ids)]


def _as_option(name: str, value: object) -> object:
    """Numbers and lists become the text that the command line would have been given."""
    takes_list = name in ("columns", "known")
    takes_text = takes_list or ReadOptions.model_fields[name].annotation == str | None
    if not takes_text or isinstance(value, Mapping):
        return value
    given = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    parts = [str(part) for part in given]
    return parts if takes_list else ",".join(parts)
