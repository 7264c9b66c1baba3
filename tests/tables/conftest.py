import pytest

from tvnn.errors import InputError
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table


@pytest.fixture
def read(tmp_path):
    """Reads text, lines or bytes as a file."""

    def read(content, **options):
        if isinstance(content, list):
            content = "\n".join(content) + "\n"
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read


@pytest.fixture
def refusal(read):
    """The error that reading raises."""

    def refusal(content, **options):
        with pytest.raises(InputError) as caught:
            read(content, **options)
        return caught.value

    return refusal
