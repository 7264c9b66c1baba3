"""Lists, finds and removes the models in a store, of either kind."""

from typing import Any, get_args

from tvnn.errors import InputError, NotFoundError, quote, quote_some
from tvnn.messages import option
from tvnn.schemas.common import ModelRef
from tvnn.store import Kind, Store, list_versions

KINDS: tuple[Kind, ...] = get_args(Kind)


def list_all(store: Store) -> list[dict[str, Any]]:
    """Every version, with its files checked."""
    return [
        {"kind": kind, **entry}
        for kind in KINDS
        for entry in list_versions(store, kind, verify=True)
    ]


def details(store: Store, choice: str, kind: Kind | None) -> dict[str, Any]:
    kind = kind_of(store, choice, kind)
    stored = store.open(kind, choice)
    entry = next(
        entry
        for entry in list_versions(store, kind)
        if (entry["name"], entry["version"]) == (stored.ref.name, stored.ref.version)
    )
    return {"kind": kind, **entry, "path": str(stored.path)}


def roll_back(store: Store, choice: str, kind: Kind | None) -> ModelRef:
    return store.rollback(kind_of(store, choice, kind), choice)


def remove(store: Store, choice: str, kind: Kind | None, all_versions: bool) -> list[ModelRef]:
    kind = kind_of(store, choice, kind)
    if len(versions := store.refs(kind, choice)) > 1 and not all_versions:
        raise InputError(
            f"{quote(choice)} has {len(versions)} versions. Name one, such as {versions[0]}, "
            "or add " + option("all_versions") + "."
        )
    return store.remove(kind, choice)


def kind_of(store: Store, choice: str, given: Kind | None) -> Kind:
    name = choice.partition("@")[0]
    kinds = [kind for kind in KINDS if given in (None, kind) and store.refs(kind, name)]
    exact = [kind for kind in kinds if choice in map(str, store.refs(kind, name))]
    if not kinds:
        names = [each for kind in KINDS if given in (None, kind) for each in store.names(kind)]
        raise NotFoundError(
            f"There is no {given or 'model'} {quote(name)} in {store.root}. "
            f"Stored: {quote_some(names) or 'none'}."
        )
    if len(exact or kinds) > 1:
        found = f"A forecaster and a classifier are both named {quote(name)}."
        raise InputError(found + " Add " + option("kind") + ".")
    return (exact or kinds)[0]
