"""`tvnn models`: lists, shows, rolls back and removes models."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, get_args

import orjson
import typer

from tvnn.errors import InputError, NotFoundError, quote, quote_some
from tvnn.store import Kind, Store
from tvnn.store.listing import list_versions
from tvnn_cli.output import JsonOption, print_json, print_table, printable, say
from tvnn_cli.store_option import StoreOption

KINDS: tuple[Kind, ...] = get_args(Kind)
LONGEST_VALUE = 300


class KindChoice(StrEnum):
    forecaster = "forecaster"
    classifier = "classifier"


Choice = Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)]
KindOption = Annotated[
    KindChoice | None,
    typer.Option(help="Needed only where a forecaster and a classifier share the name."),
]


def options_of(context: typer.Context, store: Path | None, as_json: bool) -> tuple[Store, bool]:
    """`--store` and `--json` may stand before the subcommand or after it."""
    outer = context.parent.params if context.parent else {}
    source = context.get_parameter_source("store")
    typed_here = source is not None and source.name == "COMMANDLINE"
    root = store if typed_here else outer.get("store") or store
    return Store(Path(root) if root else None), as_json or outer.get("as_json", False)


def kind_of(store: Store, choice: str, given: KindChoice | None) -> Kind:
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
        raise InputError(f"A forecaster and a classifier are both named {quote(name)}. Add --kind.")
    return (exact or kinds)[0]


def row_of(entry: dict[str, Any]) -> list[object]:
    state = next((key for key in ("error", "current", "withdrawn") if entry[key]), "")
    if needs := entry.get("forecaster"):
        about = f"reads {needs['name']}@{needs['version']}"
    elif "columns" in entry:
        about = f"horizon {entry['horizon']}; {quote_some(entry['columns'], 3)}"
    else:
        about = ""
    return [
        entry["kind"],
        f"{entry['name']}@{entry['version']}",
        entry["created"] and f"{entry['created']:%Y-%m-%d %H:%M}",
        "damaged" if state == "error" else state,
        about,
    ]


def list_models(
    context: typer.Context, store: StoreOption = None, as_json: JsonOption = False
) -> None:
    """List every model and version, checking their files."""
    if context.invoked_subcommand:
        return
    models, as_json = options_of(context, store, as_json)
    entries = [
        {"kind": kind, **entry}
        for kind in KINDS
        for entry in list_versions(models, kind, verify=True)
    ]
    if as_json:
        print_json({"models": entries})
    elif entries:
        print_table(["kind", "model", "published (UTC)", "state", ""], map(row_of, entries))
    else:
        say(f"There is no model in {models.root}. Make one with `tvnn train`.")


def show(
    context: typer.Context,
    choice: Choice,
    kind: KindOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show all that is known of one version."""
    models, as_json = options_of(context, store, as_json)
    found = kind_of(models, choice, kind)
    stored = models.open(found, choice)
    entry = next(
        entry
        for entry in list_versions(models, found)
        if (entry["name"], entry["version"]) == (stored.ref.name, stored.ref.version)
    )
    entry = {"kind": found, **entry, "path": str(stored.path)}
    if as_json:
        return print_json(entry)
    for key, value in entry.items():
        text = orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)
        if value is not None:
            cut = "… (--json has it all)" if len(text) > LONGEST_VALUE else ""
            print(printable(f"{key}: {text[:LONGEST_VALUE]}{cut}"))


def rollback(
    context: typer.Context,
    choice: Choice,
    kind: KindOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go back one version, or to the one named. Deletes nothing; running services follow."""
    models, as_json = options_of(context, store, as_json)
    current = models.rollback(kind_of(models, choice, kind), choice)
    if as_json:
        print_json({"current": current})
    else:
        print(f"{current.name} now means {current}")


def remove(
    context: typer.Context,
    choice: Choice,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="Allow a bare name to remove several versions.")
    ] = False,
    kind: KindOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a version for good. Refused while a classifier needs it."""
    models, as_json = options_of(context, store, as_json)
    found = kind_of(models, choice, kind)
    if len(versions := models.refs(found, choice)) > 1 and not all_versions:
        raise InputError(
            f"{quote(choice)} has {len(versions)} versions. Name one, such as {versions[0]}, "
            "or add --all-versions."
        )
    removed = models.remove(found, choice)
    if as_json:
        print_json({"removed": removed})
    else:
        print("\n".join(f"Removed {ref}" for ref in removed))


def register(app: typer.Typer) -> None:
    models = typer.Typer(help="List, show, roll back and remove models.", rich_markup_mode=None)
    models.callback(invoke_without_command=True)(list_models)
    models.command("list")(list_models)
    for command in (show, rollback, remove):
        models.command()(command)
    app.add_typer(models, name="models")
