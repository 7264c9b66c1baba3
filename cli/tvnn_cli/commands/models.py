"""`tvnn models`: lists, shows, rolls back and removes models."""

from pathlib import Path
from typing import Annotated

import typer

from tvnn.store import Kind, Store
from tvnn_cli.output import JsonOption, print_json, say
from tvnn_cli.reports.models import print_details, print_versions
from tvnn_cli.store_option import StoreOption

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

    models, as_json = options_of(context, store, as_json)
    entries = stored.list_all(models)
    if as_json:
        print_json({"models": entries})
    elif entries:
        print_versions(entries)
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
    from tvnn_library import stored

    models, as_json = options_of(context, store, as_json)
    entry = stored.details(models, choice, kind)
    if as_json:
        print_json(entry)
    else:
        print_details(entry)


def rollback(
    context: typer.Context,
    choice: Choice,
    kind: KindOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go back one version, or to the one named. Deletes nothing; running services follow."""
    from tvnn_library import stored

    models, as_json = options_of(context, store, as_json)
    current = stored.roll_back(models, choice, kind)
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
    from tvnn_library import stored

    models, as_json = options_of(context, store, as_json)
    removed = stored.remove(models, choice, kind, all_versions)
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
