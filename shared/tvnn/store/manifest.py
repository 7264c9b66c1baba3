"""A version's name, what its folder holds, and how damage to it is found."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tvnn.errors import DamagedModelError, InputError, quote
from tvnn.messages import command
from tvnn.schemas.common import ModelRef

# Names and versions become folder names, so neither is ever taken on trust.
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


FORMAT = 3
MANIFEST = "manifest.json"

Kind = Literal["forecaster", "classifier"]


class Versioned(BaseModel):
    """The one field that every format, past or future, has."""

    model_config = ConfigDict(frozen=True)

    format: int


class Manifest(Versioned):
    created: datetime
    needs: ModelRef | None
    meta: dict[str, Any]
    sha256: dict[str, str]


@dataclass(frozen=True)
class StoredModel:
    """One published version. `needs` is the forecaster that a classifier was trained on."""

    kind: Kind
    ref: ModelRef
    path: Path
    meta: dict[str, Any]
    needs: ModelRef | None
    created: datetime


def fingerprint(manifest: bytes) -> str:
    """The end of a version. It guards the manifest as the manifest guards the files, and keeps
    a version from ever meaning two models, in two stores or after a removal."""
    return hashlib.sha256(manifest).hexdigest()[:8]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_version(kind: Kind, ref: ModelRef, folder: Path, *, verify: bool) -> StoredModel:
    """Reads the manifest and, with `verify`, checks every file against it."""

    def damaged(found: str) -> DamagedModelError:
        return DamagedModelError(
            f"The {kind} {ref} is damaged: {found}. Train it again, restore it from a backup, "
            "or go back to an earlier version with " + command(f"models rollback {ref.name}") + "."
        )

    file = MANIFEST
    try:
        text = (folder / file).read_bytes()
        if (found := Versioned.model_validate_json(text).format) > FORMAT:
            raise DamagedModelError(
                f"The {kind} {ref} is stored in format {found}, and this release reads formats "
                f"up to {FORMAT}. Upgrade tvnn.",
                code="newer_format",
            )
        if not ref.version.endswith(fingerprint(text)):
            raise damaged(f"{quote(file)} does not match its checksum")
        manifest = Manifest.model_validate_json(text)
        for file, expected in manifest.sha256.items() if verify else ():
            if checksum(folder / file) != expected:
                raise damaged(f"{quote(file)} does not match its checksum")
    except ValidationError as error:
        raise damaged(f"{quote(MANIFEST)} is not a manifest") from error
    except OSError as error:
        raise damaged(f"{quote(file)} cannot be read ({error.strerror})") from error
    return StoredModel(kind, ref, folder, manifest.meta, manifest.needs, manifest.created)
