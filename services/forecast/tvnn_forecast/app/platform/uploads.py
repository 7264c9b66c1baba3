"""A file and the reader's options, as a multipart form.

The framework keeps the upload in a temporary file with no name, which goes with the process however
that ends. Read it there: a named copy would outlive a crash.
"""

import hashlib
import re
from io import BufferedIOBase
from typing import cast

from fastapi import Form, UploadFile
from pydantic import Field

from tvnn.tables.options import ReadOptions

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

    def sha256(self) -> str:
        self.file.file.seek(0)
        return hashlib.file_digest(cast(BufferedIOBase, self.file.file), "sha256").hexdigest()
