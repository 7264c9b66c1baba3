import re

import pytest

from tvnn.errors import InputError
from tvnn.messages import Option
from tvnn.tables.options import InspectOptions, ReadOptions
from tvnn.tables.read import read_table


def check_options_are_fields(message):
    """A flag that is left in the text would reach Python and the page as it is."""
    for part in message.parts:
        if isinstance(part, Option):
            assert part.option in ReadOptions.model_fields
        else:
            assert not re.search(r"\s--[a-z]", str(part))


@pytest.fixture
def read(tmp_path):
    """Reads text, lines or bytes as a file."""

    def read(content, kind=ReadOptions, **options):
        if isinstance(content, list):
            content = "\n".join(content) + "\n"
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, kind(**options))
        for notice in table.notices:
            check_options_are_fields(notice.text)
        return table

    return read


@pytest.fixture
def inspect(read):
    """Reads with no need of a grid."""
    return lambda content, **options: read(content, InspectOptions, **options)


@pytest.fixture
def read_error(read):
    """The error that reading raises."""

    def read_error(content, **options):
        with pytest.raises(InputError) as caught:
            read(content, **options)
        check_options_are_fields(caught.value.message)
        return caught.value

    return read_error
