"""The store's contents as people and programs see them, damaged versions included."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tvnn.errors import DamagedModelError, NotFoundError
from tvnn.schemas.common import ModelRef
from tvnn.store.manifest import Kind
from tvnn.store.store import Store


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
