"""`tvnn models`: lists, shows, rolls back and removes models."""

from pathlib import Path
from typing import Annotated, Any

import orjson
import typer

from tvnn.errors import quote_some
from tvnn.results.text import printable, table_text
from tvnn.store import Kind, Store
from tvnn_cli import output
from tvnn_cli.options import (
    JsonOption,
    StoreOption,
)

LONGEST_VALUE = 300

Choice = Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)]
KindOption = Annotated[
    Kind | None,
    typer.Option(help="Needed only where a forecaster and a classifier share the name."),
]


def options_of(context: typer.Context, store: Path | None, as_json: bool) -> tuple[Store, bool]:
    """`--store` and `--json` may stand before the subcommand or after it."""
    outer = context.parent.params if context.parent else {}
    source = context.get_parameter_source("store")
    typed_here = source is not None and source.name == "COMMANDLINE"
    root = store if typed_here else outer.get("store") or store
    return Store(Path(root) if root else None), as_json or outer.get("as_json", False)


def list_models(
    context: typer.Context, store: StoreOption = None, as_json: JsonOption = False
) -> None:
    """List every model and version, checking their files."""
    if context.invoked_subcommand:
        return
    from tvnn_library import stored

    folder, as_json = options_of(context, store, as_json)
    entries = stored.list_all(folder)
    if as_json:
        output.print_json({"models": entries})
    elif entries:
        _print_versions(entries)
    else:
        output.say(f"There is no model in {folder.root}. Make one with `tvnn train`.")


def show(
    context: typer.Context,
    choice: Choice,
    kind: KindOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show all that is known of one version."""
    from tvnn_library import stored

    folder, as_json = options_of(context, store, as_json)
    entry = stored.details(folder, choice, kind)
    if as_json:
        output.print_json(entry)
    else:
        _print_details(entry)


def rollback(
    context: typer.Context,
    choice: Choice,
    kind: KindOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go back one version, or to the one named. Deletes nothing; running services follow."""
    from tvnn_library import stored

    folder, as_json = options_of(context, store, as_json)
    current = stored.roll_back(folder, choice, kind)
    if as_json:
        output.print_json({"current": current})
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
    from tvnn_library import stored

    folder, as_json = options_of(context, store, as_json)
    removed = stored.remove(folder, choice, kind, all_versions)
    if as_json:
        output.print_json({"removed": removed})
    else:
        print("\n".join(f"Removed {ref}" for ref in removed))


def _print_versions(entries: list[dict[str, Any]]) -> None:
    print(table_text(["kind", "model", "published (UTC)", "state", ""], map(_row, entries)))


def _print_details(entry: dict[str, Any]) -> None:
    for key, value in entry.items():
        text = orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)
        if value is not None:
            cut = "… (--json has it all)" if len(text) > LONGEST_VALUE else ""
            print(printable(f"{key}: {text[:LONGEST_VALUE]}{cut}"))


def _row(entry: dict[str, Any]) -> list[object]:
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


models = typer.Typer(help="List, show, roll back and remove models.")
models.callback(invoke_without_command=True)(list_models)
models.command("list")(list_models)
for _command in (show, rollback, remove):
    models.command()(_command)
