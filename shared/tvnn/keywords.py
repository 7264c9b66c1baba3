"""Messages name options as the command line does. Here they get Python's spelling."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tvnn.errors import TvnnError
from tvnn.schemas.common import Notice

VALUE = r"(?:\w+-first|iso|cdc|none|point|comma|compact|mean|sum|keep|missing|empty=0|-?\d\w*)\b"
# A user's own text is quoted, and matches first so that it is passed over.
PART = re.compile(
    rf"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    rf"|(?<![^\s(])--(?P<flag>[a-z][a-z-]*)(?: (?P<values>{VALUE}(?: or {VALUE})*))?"
    r"|`tvnn (?P<command>inspect|train|finetune|rhythms)`"
)


def in_python(message: str) -> str:
    """'Pass --time-column none' becomes 'Pass `time_column="none"`'."""
    return PART.sub(_respelled, message)


def notices_in_python(notices: list[Notice]) -> list[Notice]:
    return [Notice(code=each.code, message=in_python(each.message)) for each in notices]


@contextmanager
def errors_in_python() -> Iterator[None]:
    try:
        yield
    except TvnnError as error:
        error.args = (in_python(str(error)),)
        raise


def _respelled(part: re.Match[str]) -> str:
    if command := part["command"]:
        return f"`tvnn.{'read' if command == 'inspect' else command}`"
    if not part["flag"]:
        return part[0]
    keyword = part["flag"].replace("-", "_")
    if values := part["values"]:
        return " or ".join(f'`{keyword}="{value}"`' for value in values.split(" or "))
    is_switch = keyword == "transpose" and not part.string.startswith(" is ", part.end())
    return f"`{keyword}=True`" if is_switch else f"`{keyword}`"
