"""Stored models as a table, and one version in full."""

from typing import Any

import orjson

from tvnn.errors import quote_some
from tvnn_cli.output import print_table, printable

LONGEST_VALUE = 300


def print_versions(entries: list[dict[str, Any]]) -> None:
    print_table(["kind", "model", "published (UTC)", "state", ""], map(_row, entries))


def print_details(entry: dict[str, Any]) -> None:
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
