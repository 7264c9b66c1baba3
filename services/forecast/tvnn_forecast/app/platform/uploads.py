"""A file and the reader's options, as a multipart form."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import Form, UploadFile
from pydantic import Field

from tvnn.errors import UnavailableError
from tvnn.series.limits import MAX_BYTES
from tvnn.tables.options import ReadOptions

MAX_FORM_BYTES = MAX_BYTES + 2**20
MULTIPART = Form(media_type="multipart/form-data")


class UploadForm(ReadOptions):
    """A file, with what the reader cannot tell from it. A clean file needs no option."""

    file: UploadFile = Field(description="CSV, TSV, xlsx, Parquet or EDF.")

    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    def file_name(self) -> str:
        """The user's name for it, cut down to what is safe on any disk."""
        name = re.split(r"[/\\]", self.file.filename or "")[-1]
        return re.sub(r"[^\w. -]", "_", name)[-60:].strip(". ") or "upload"

    @contextmanager
    def saved(self) -> Iterator[Path]:
        """The upload on disk, until the block ends."""
        try:
            with tempfile.TemporaryDirectory(prefix="tvnn-") as folder:
                path = Path(folder) / self.file_name()
                with path.open("wb") as copy:
                    shutil.copyfileobj(self.file.file, copy)
                yield path
        except OSError as error:
            raise UnavailableError(
                f"The upload could not be saved: {error.strerror}. Try again later."
            ) from error
