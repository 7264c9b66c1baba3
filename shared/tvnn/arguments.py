"""The arguments of the Python functions: their types, their checks, and how data is read."""

import functools
import inspect
import os
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Protocol,
    TypeAlias,
    TypeVar,
    runtime_checkable,
)

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from tvnn.errors import InputError, all_failed, quote
from tvnn.messages import option
from tvnn.progress import Progress
from tvnn.results import Dataset
from tvnn.results.result import choose_names
from tvnn.schemas.common import ModelRef, Series
from tvnn.schemas.experiment import cell_text
from tvnn.schemas.forecast import MAX_HORIZON
from tvnn.series.frame import Frame
from tvnn.tables.options import ExperimentOptions, ReadOptions, as_sampled
from tvnn.tables.table import Layout, Table
from tvnn.wording import Arguments, Returned

if TYPE_CHECKING:
    import numpy as np
    from narwhals.typing import IntoFrame, IntoSeries


Settings = TypeVar("Settings", bound=BaseModel)

Data: TypeAlias = (
    "IntoFrame | IntoSeries | np.ndarray | str | os.PathLike[str] | Table | Series | list[Series]"
)

READ_PARAMETERS = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
    for name in (*ReadOptions.model_fields, "options")
]


@runtime_checkable
class HasRef(Protocol):
    """A `tvnn.Model` or a `tvnn.Classifier`."""

    @property
    def ref(self) -> ModelRef: ...


# A description completes the error's "Give ...".
Horizon = Annotated[
    int, Field(ge=1, le=MAX_HORIZON, description=f"a number of rows from 1 to {MAX_HORIZON:,}")
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Names = Annotated[
    str | Sequence[str] | None, Field(description="a name or a list of names, as strings")
]
StoreFolder = Annotated[str | Path | None, Field(description="a folder's path")]
ShowProgress = Annotated[
    bool | Progress, Field(description="True, False, or a function of (fraction, stage)")
]
ModelChoice = Annotated[
    str | ModelRef | HasRef | None,
    Field(description="a model's name, or a model from tvnn.train, tvnn.load or tvnn.finetune"),
]


def name_of(model: ModelChoice) -> str | None:
    """As a request or the store takes it."""
    return None if model is None else str(model.ref if isinstance(model, HasRef) else model)


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Checks each argument but `data` against its annotation, with errors that name it.

    A last parameter `**options` stands for the fields of `ReadOptions`, which `help` then lists.
    """
    declared = inspect.signature(function)
    own = {name: each for name, each in declared.parameters.items() if name != "options"}
    reading = READ_PARAMETERS if "options" in declared.parameters else []
    shown = declared.replace(parameters=[*own.values(), *(p for p in reading if p.name not in own)])

    @functools.wraps(function)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Returned:
        _refuse_unknown(function.__name__, named, [n for n in shown.parameters if n != "self"])
        try:
            bound = declared.bind(*given, **named)
        except TypeError as error:
            raise InputError(f"In tvnn.{function.__name__}: {error}.") from None
        for name in own.keys() & bound.arguments.keys() - {"self", "data"}:
            bound.arguments[name] = _valid(name, bound.arguments[name], own[name].annotation)
        return function(*bound.args, **bound.kwargs)

    call.__signature__ = shown  # type: ignore[attr-defined]
    return call


def settings_from(kind: type[Settings], **values: object) -> Settings:
    """None stands for the default."""
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise _refusal(name, given[name], error) from None


def _refuse_unknown(function: str, names: Collection[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, 1)
            fix = f"Did you mean `{close[0]}`?" if close else f"It takes {', '.join(known)}."
            raise InputError(f"tvnn.{function} has no argument {quote(name)}. {fix}")


def _valid(name: str, value: object, annotation: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and pandas' columns.
        value = value.tolist()
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        wanted = FieldInfo.from_annotation(annotation).description
        raise _refusal(name, value, error, wanted) from None


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[object]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _refusal(
    name: str, value: object, error: ValidationError, wanted: str | None = None
) -> InputError:
    plain = value is None or isinstance(value, str | int | float | list | tuple)
    found = reprlib.repr(value) if plain else f"of type {type(value).__name__}"
    fix = f"Give {wanted}" if wanted else error.errors()[0]["msg"].replace("Input", "It", 1)
    return InputError(option(name) + f" is {found}. {fix}.")


@checked
def read(
    data: Data, *, label_column: str | None = None, known: Names = None, **options: Any
) -> Dataset:
    """Reads a DataFrame or a file, wide or long, and says what was assumed or repaired.

    >>> table = pd.DataFrame({"site": [*"AAABBB"], "day": [1, 2, 3] * 2, "flu": [4, 7, 9, 2, 3, 8]})
    >>> data = tvnn.read(table, id_column="site")
    >>> data.ids, data.columns
    (['A', 'B'], ('flu',))
    """
    return dataset_of(data, options, as_sampled, label_column=label_column, known=known)


def dataset_of(
    data: Data,
    options: Mapping[str, Any],
    adapt: Callable[[ReadOptions], ReadOptions] = lambda options: options,
    tolerance: float = 0,
    **more: object,
) -> Dataset:
    """`options` and `more` are the reader's keywords, one of which may be whole `options`."""
    named = {name: value for name, value in {**options, **more}.items() if value is not None}
    settings = adapt(read_options(**named))
    if not isinstance(data, Table | Series | list):
        return Dataset.read(data, settings, tolerance)
    if others := [name for name in named if name not in ("known", "options")]:
        raise InputError("`data` is read already. Give " + option(others[0]) + " to tvnn.read.")
    if isinstance(data, Table) and not settings.uneven:
        data = data.on_grids(tolerance)
    if isinstance(data, Dataset):
        return data.with_drivers(settings.known)
    table = data if isinstance(data, Table) else _table_of(data, settings)
    return Dataset.of(table).with_drivers(settings.known)


def read_for_model(
    read: Callable[[Data, Mapping[str, Any]], Dataset],
    data: Data,
    options: Mapping[str, Any],
    drivers: Sequence[str],
) -> Dataset:
    """Reads a model's `drivers` as such, unless the options choose the columns.

    That keeps flags that are words, and targets that end long before the drivers. The result does
    not name them: a forecast insists on named drivers, and takes its model's only if it can.
    """
    given = read_options(**options)
    if drivers and not (given.known or given.columns or isinstance(data, Table | Series | list)):
        try:
            dataset = read(data, {**options, "known": drivers})
            return replace(dataset, layout=dataset.layout.model_copy(update={"known_columns": ()}))
        except InputError as error:
            if error.code != "unknown_column":
                raise
    return read(data, options)


def read_options(options: object = None, **named: object) -> ReadOptions:
    whole = _valid("options", options, ReadOptions | None) or ReadOptions()
    given = whole.model_dump(exclude_defaults=True)
    given |= {name: _as_option(name, value) for name, value in named.items() if value is not None}
    return settings_from(ReadOptions, **given)


def experiment_of(
    data: Data, options: Mapping[str, Any], design: object, by: Names, control: object
) -> tuple[Dataset, dict[str, object]]:
    """The data as it was sampled, and the fields of a request that say what its groups are."""
    from tvnn.tables.design import experiment_options, unpack_anndata

    data, design = unpack_anndata(data, design)
    grouping = experiment_options(ReadOptions(), design, by)
    more = {"design": grouping.design, "by": grouping.by}
    dataset = dataset_of(data, options, lambda own: ExperimentOptions(**dict(own) | more))
    read_already = isinstance(data, Table | Series | list)
    if not read_already or design is None:
        more = {"design": dataset.layout.design, "by": grouping.by or dataset.layout.by}
    return dataset, more | {"by": list(more["by"] or ()), "control": cell_text(control) or None}


def _table_of(data: Series | list[Series], settings: ReadOptions) -> Table:
    series = data if isinstance(data, list) else [data]
    if not series or not all(isinstance(each, Series) for each in series):
        raise InputError("`data` is of type list, so it must hold tvnn.schemas.common.Series.")
    ids = [each.id for each in series if each.id is not None]
    if len(set(ids)) < len(ids):
        raise InputError("Two of the series have the same id. Give each its own.")
    read = [Frame.from_series(each, settings.repeated_rows, settings.uneven) for each in series]
    notices = list(dict.fromkeys(notice for _, own in read for notice in own))
    return Table([frame for frame, _ in read], notices, Layout(header=read[0][0].columns))


def chosen_frames(dataset: Table, ids: Names) -> list[Frame]:
    """Those with these ids, or all of them."""
    if not ids:
        return dataset.frames
    names, frame_of = chosen_ids(dataset, ids), {frame.id: frame for frame in dataset.frames}
    if frames := [frame_of[name] for name in names if name in frame_of]:
        return frames
    raise all_failed({name: dataset.unread[name] for name in names})


def chosen_ids(dataset: Table, ids: Names) -> list[str]:
    """As text. They may be of series that the reader refused."""
    every = [*(frame.id for frame in dataset.frames), *dataset.unread]
    if not (known := dict.fromkeys(id for id in every if id is not None)):
        raise InputError(
            "The series has no id. Leave out "
            + option("id")
            + ", or give "
            + option("id_column")
            + "."
        )
    return choose_names(option("id"), known, ids)


def _as_option(name: str, value: object) -> object:
    """Numbers and lists become the text that the command line would have been given."""
    takes_list = name in ("columns", "known")
    takes_text = takes_list or ReadOptions.model_fields[name].annotation == str | None
    if not takes_text or isinstance(value, Mapping):
        return value
    given = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    parts = [str(part) for part in given]
    return parts if takes_list else ",".join(parts)
