"""Messages carry their options as fields, and each front end words them."""

import ast
import re

import pytest

from tests.library.sources import modules
from tvnn.errors import InputError
from tvnn.messages import command, option
from tvnn.problems import problem_of
from tvnn.wording import in_python

LITERAL = re.compile(r"(?<![\w-])--[a-z]|`tvnn [a-z]")
# These hold the flags of vLLM, declare a script's own, and word ours.
LITERALS_ALLOWED = {"launch.py", "__main__.py", "messages.py"}
MESSAGE = re.compile(r"(option|command|join|Message)\(.*|.*\.(message|text)")


def literal_options(tree):
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        text = node.value if isinstance(node, ast.Constant) and node not in docstrings else None
        if isinstance(text, str) and LITERAL.search(text):
            yield node.lineno


def flattened_messages(tree):
    """In an f-string: a message, a variable that was given one, or a caught error of ours."""
    for scope in ast.walk(tree):
        if not isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        if scope.name in ("__repr__", "_repr_html_"):  # The text has reached its reader.
            continue
        names = set()
        for node in ast.walk(scope):
            if isinstance(node, ast.Assign) and holds_message(node.value):
                names |= {ast.unparse(target) for target in node.targets}
            elif isinstance(node, ast.ExceptHandler) and node.name:
                ours = re.search("TvnnError|InputError|NotFoundError", ast.unparse(node.type))
                names |= {node.name} if ours else set()
        for node in ast.walk(scope):
            if isinstance(node, ast.FormattedValue) and (
                ast.unparse(node.value) in names or holds_message(node.value)
            ):
                yield node.lineno


def holds_message(node):
    if isinstance(node, ast.BinOp):
        return holds_message(node.left) or holds_message(node.right)
    if isinstance(node, ast.IfExp):
        return holds_message(node.body) or holds_message(node.orelse)
    return bool(MESSAGE.fullmatch(ast.unparse(node)))


@pytest.mark.parametrize("faults_in", [literal_options, flattened_messages])
def test_no_message_outside_the_command_line_loses_its_fields(faults_in):
    faults = [
        f"{path}:{line}"
        for path, tree in modules("shared", "services", "library")
        if path.name not in LITERALS_ALLOWED
        for line in faults_in(tree)
    ]
    assert faults == []


@pytest.mark.parametrize(
    ("faults_in", "source"),
    [
        (literal_options, "def f(x): raise InputError(f'{x} is odd. Pass --step 1.')"),
        (literal_options, "ADVICE = 'See `tvnn inspect`.'"),
        (flattened_messages, "def f(): return f'Use {option(\"step\")}.'"),
        (flattened_messages, "def f():\n fix = 'Use ' + option('step')\n return f'Odd. {fix}'"),
        (flattened_messages, "def f():\n try: g()\n except InputError as e: h(f'No. {e}')"),
    ],
)
def test_those_checks_find_a_fault(faults_in, source):
    assert len([*faults_in(ast.parse(source))]) == 1


def test_each_front_end_has_its_own_wording():
    error = InputError(
        "'--x' is odd. Use "
        + option("date_order", "day-first")
        + " or "
        + option("transpose", True)
        + "; see "
        + command("inspect")
        + "."
    )
    start = "'--x' is odd. Use "
    assert str(error) == start + "--date-order day-first or --transpose; see `tvnn inspect`."
    assert in_python(error.message) == (
        start + '`date_order="day-first"` or `transpose=True`; see `tvnn.read`.'
    )
    problem = problem_of(error)
    assert problem.detail == start + "date_order=day-first or transpose=true; see `tvnn inspect`."
    assert problem.model_dump()["parts"][1] == {"option": "date_order", "value": "day-first"}
