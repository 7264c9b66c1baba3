"""Names and versions. Both become folder names, so neither is ever taken on trust."""

import re

from tvnn.errors import InputError, quote

MAX_NAME = 64
NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,62}[A-Za-z0-9_-])?")
VERSION = re.compile(r"[1-9][0-9]*-[0-9a-f]{8}")


def check_name(name: str) -> str:
    """Returns `name` if a model may have it."""
    if not NAME.fullmatch(name):
        raise InputError(
            f"{quote(name)} cannot be a model's name. Use 1 to 64 of A-Z, a-z, 0-9, '.', '_' and "
            "'-', starting with a letter or digit and not ending with '.'.",
            code="invalid_name",
        )
    return name


def version_number(version: str) -> int:
    """The version's place in the order of publication."""
    return int(version.partition("-")[0])
