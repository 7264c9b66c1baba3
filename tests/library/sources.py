import ast

from tests.processes import ROOT


def modules(*folders):
    """The path and the syntax tree of each module under these folders of the project."""
    for path in sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        yield path.relative_to(ROOT), ast.parse(path.read_text(encoding="utf-8"))
