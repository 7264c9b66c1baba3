"""Whether a series has the columns, the step and the rows that a model needs."""

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.frame import Frame
from tvnn.series.step import Step


def matched(frame: Frame, step: Step, columns: tuple[str, ...]) -> tuple[Frame, list[Notice]]:
    """The frame with the model's columns, in the model's order."""
    step.check(frame.axis.step)
    chosen = frame.select(columns)
    if frame.columns == columns:
        return chosen, []
    trained = {name.casefold() for name in columns}
    extra = quote_some(name for name in frame.columns if name.casefold() not in trained)
    notice = Notice(code="extra_columns", message=f"The model does not read {extra}.")
    return chosen, [notice] if extra else []


def too_few_rows(frame: Frame, found: int, needed: int, why: str = "") -> InputError:
    subject = "The series" if frame.id is None else f"Series {quote(frame.id)}"
    return InputError(
        f"{subject} has {count(found, 'usable row')}, and the model needs at least {needed}. "
        f"{why or 'Send more of its history.'}",
        code="too_few_rows",
    )
