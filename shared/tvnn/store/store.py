"""A folder of models: `ROOT/KINDs/NAME/VERSION/`, with `VERSION.withdrawn` after a rollback."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from tvnn.errors import (
    ConflictError,
    DamagedModelError,
    InputError,
    NotFoundError,
    quote,
    quote_some,
)
from tvnn.messages import command
from tvnn.schemas.common import ModelRef
from tvnn.store.disk import entries, flush, move_in, writing
from tvnn.store.manifest import (
    FORMAT,
    MANIFEST,
    NAME,
    VERSION,
    Kind,
    Manifest,
    StoredModel,
    check_name,
    checksum,
    fingerprint,
    read_version,
    version_number,
)

WITHDRAWN = ".withdrawn"
COMMAND_THAT_MAKES = {"forecaster": "train", "classifier": "finetune"}


class Store:
    """Forecasters and classifiers, in separate namespaces. Reading never writes.

    A `choice` is `name` (its current version: the newest that was not rolled back),
    `name@version`, or None where the store has only one model of the kind.
    """

    def __init__(self, root: Path | None = None) -> None:
        chosen = root or os.environ.get("TVNN_STORE") or user_data_path("tvnn", False) / "store"
        self.root = Path(chosen).expanduser().absolute()

    def has_held(self, kind: Kind) -> bool:
        """True from the first publication on, even when every model has been removed."""
        return f"{kind}s" in entries(self.root)

    def names(self, kind: Kind) -> list[str]:
        return sorted(name for name in entries(self.root / f"{kind}s") if self.refs(kind, name))

    def refs(self, kind: Kind, name: str | None = None) -> list[ModelRef]:
        """Every version, oldest first, whether intact or not."""
        if name is None:
            return [ref for each in self.names(kind) for ref in self.refs(kind, each)]
        if not NAME.fullmatch(name):
            return []
        versions = filter(VERSION.fullmatch, entries(self.root / f"{kind}s" / name))
        ordered = sorted(versions, key=lambda version: (version_number(version), version))
        return [ModelRef(name=name, version=version) for version in ordered]

    def versions(self, kind: Kind, name: str | None = None) -> list[StoredModel]:
        """Every version whose manifest is intact, oldest first. Files are not checked."""
        found = []
        for ref in self.refs(kind, name):
            with suppress(DamagedModelError):
                found.append(self.read(kind, ref, verify=False))
        return found

    def is_withdrawn(self, kind: Kind, ref: ModelRef) -> bool:
        return self._marker(kind, ref).exists()

    def resolve(self, kind: Kind, choice: str | None) -> list[ModelRef]:
        """The version that `choice` means, then any that can stand in for it, newest first."""
        name, pinned, version = (choice if choice is not None else self._only(kind)).partition("@")
        refs = self.refs(kind, name)[::-1]
        if not refs:
            names = self.names(kind)
            fix = f"Stored: {quote_some(names)}." if names else self._make_one(kind)
            raise NotFoundError(f"There is no {kind} {quote(name)}. " + fix, code="unknown_model")
        if not pinned:
            return [ref for ref in refs if not self.is_withdrawn(kind, ref)] or refs
        if matches := [ref for ref in refs if ref.version == version]:
            return matches
        raise NotFoundError(
            f"The {kind} {quote(name)} has no version {quote(version)}. "
            f"It has {quote_some(ref.version for ref in refs)}.",
            code="unknown_model",
        )

    def read(self, kind: Kind, ref: ModelRef, *, verify: bool = True) -> StoredModel:
        return read_version(kind, ref, self._folder(kind, ref), verify=verify)

    def open(self, kind: Kind, choice: str | None) -> StoredModel:
        """The chosen version, with every file checked."""
        return self.read(kind, self.resolve(kind, choice)[0])

    def publish(
        self,
        kind: Kind,
        name: str,
        write: Callable[[Path], None],
        meta: dict[str, Any],
        *,
        needs: ModelRef | None = None,
        new_name_only: bool = False,
    ) -> StoredModel:
        """Makes what `write` puts in an empty folder the current version of `name`."""
        check_name(name)
        with writing(self.root) as staged:
            self.check_can_publish(kind, name, new_name_only=new_name_only)
            if needs is not None:
                self.resolve("forecaster", str(needs))
            staged.mkdir()
            write(staged)
            files = sorted(path for path in staged.rglob("*") if path.is_file())
            manifest = Manifest(
                format=FORMAT,
                created=datetime.now(UTC),
                needs=needs,
                meta=meta,
                sha256={path.relative_to(staged).as_posix(): checksum(path) for path in files},
            )
            text = manifest.model_dump_json(indent=1).encode() + b"\n"
            (staged / MANIFEST).write_bytes(text)
            last = max((version_number(ref.version) for ref in self.refs(kind, name)), default=0)
            ref = ModelRef(name=name, version=f"{last + 1}-{fingerprint(text)}")
            move_in(staged, self._folder(kind, ref))
            return self.read(kind, ref, verify=False)

    def check_can_publish(self, kind: Kind, name: str, *, new_name_only: bool = False) -> None:
        """Raises what `publish` would say of the name, so that no training is wasted."""
        check_name(name)
        for taken in self.names(kind):
            # On macOS and Windows, names that differ only in case would share a folder.
            if taken.lower() == name.lower() and (new_name_only or taken != name):
                raise ConflictError(
                    f"There is already a {kind} named {quote(taken)}. Choose another name.",
                    code="name_taken",
                )

    def publish_copy(self, model: StoredModel, name: str | None = None) -> StoredModel:
        """A version of this or another store, as the newest of `name`, or of its own name."""

        def write(folder: Path) -> None:
            # Not copytree, which gathers its errors into a list and so hides a full disk.
            for source in model.path.rglob("*"):
                if source.is_file() and source != model.path / MANIFEST:
                    target = folder / source.relative_to(model.path)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)

        name = model.ref.name if name is None else name
        return self.publish(model.kind, name, write, model.meta, needs=model.needs)

    def rollback(self, kind: Kind, choice: str) -> ModelRef:
        """Makes `name@version` current, or for a bare name the version before the current one.

        Later versions stay in the store, and still answer to `name@version`.
        """
        self.resolve(kind, choice)
        with writing(self.root):
            refs = self.resolve(kind, choice)
            if "@" not in choice and len(refs) == 1:
                raise ConflictError(
                    f"The {kind} {refs[0]} has no earlier version to go back to.",
                    code="no_earlier_version",
                )
            target = self.read(kind, refs[0 if "@" in choice else 1]).ref
            self._marker(kind, target).unlink(missing_ok=True)
            ordered = self.refs(kind, target.name)
            # Oldest first, so that readers go from the current version to the target in one step.
            for later in ordered[ordered.index(target) + 1 :]:
                self._marker(kind, later).touch()
            flush(self._folder(kind, target).parent)
            return target

    def remove(self, kind: Kind, choice: str) -> list[ModelRef]:
        """Deletes `name@version`, or every version of a bare name."""
        self.resolve(kind, choice)
        with writing(self.root) as trash:
            refs = self.resolve(kind, choice) if "@" in choice else self.refs(kind, choice)
            for classifier in self.versions("classifier") if kind == "forecaster" else ():
                if classifier.needs in refs:
                    raise ConflictError(
                        f"The classifier {classifier.ref} needs the forecaster "
                        f"{classifier.needs}. Remove the classifier first.",
                        code="model_in_use",
                    )
            folder = self._folder(kind, refs[0])
            whole = len(refs) == len(self.refs(kind, refs[0].name))
            (folder.parent if whole else folder).rename(trash)
            self._marker(kind, refs[0]).unlink(missing_ok=True)
            return refs

    def _folder(self, kind: Kind, ref: ModelRef) -> Path:
        return self.root / f"{kind}s" / check_name(ref.name) / check_name(ref.version)

    def _marker(self, kind: Kind, ref: ModelRef) -> Path:
        return self._folder(kind, ref).with_name(ref.version + WITHDRAWN)

    def _only(self, kind: Kind) -> str:
        names = self.names(kind)
        if not names:
            raise NotFoundError(
                f"The store has no {kind}. " + self._make_one(kind), code="unknown_model"
            )
        if len(names) > 1:
            raise InputError(
                f"No model was named, and the store has {len(names)}: {quote_some(names)}. "
                "Name one.",
                code="model_required",
            )
        return names[0]

    @staticmethod
    def _make_one(kind: Kind) -> str:
        return "Make one with " + command(COMMAND_THAT_MAKES[kind]) + "."


def describe_version(
    store: Store, kind: Kind, ref: ModelRef, *, verify: bool, error: str | None = None
) -> dict[str, Any]:
    """The fields of a StoredVersion, but for `current`, and then the model's own."""
    fields: dict[str, Any] = {"name": ref.name, "version": ref.version, "created": None}
    details: dict[str, Any] = {}
    try:
        stored = store.read(kind, ref, verify=False)
        fields["created"] = stored.created
        details = {**stored.meta, **({"forecaster": dict(stored.needs)} if stored.needs else {})}
        if verify:
            store.read(kind, ref)
    except DamagedModelError as damage:
        error = str(damage)
    fields |= {"current": False, "withdrawn": store.is_withdrawn(kind, ref), "error": error}
    return {**fields, **{key: value for key, value in details.items() if key not in fields}}


def list_versions(
    store: Store,
    kind: Kind,
    *,
    verify: bool = False,
    damage: Callable[[ModelRef], str | None] = lambda _: None,
) -> list[dict[str, Any]]:
    """By name, newest first. `current` marks what a service gives for the bare name."""
    listed: list[dict[str, Any]] = []
    for name in store.names(kind):
        versions = {
            ref: describe_version(store, kind, ref, verify=verify, error=damage(ref))
            for ref in reversed(store.refs(kind, name))
        }
        with suppress(NotFoundError):  # Removed meanwhile.
            for ref in store.resolve(kind, name):
                if ref in versions and versions[ref]["error"] is None:
                    versions[ref]["current"] = True
                    break
        listed += versions.values()
    return listed
