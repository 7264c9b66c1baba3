"""Every `>>>` example in the source runs, with `np`, `pd` and `tvnn` imported."""

import ast
import doctest

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.library.sources import modules

EXAMPLES = {
    f"{path.stem}.{getattr(node, 'name', '')}": docstring
    for path, tree in modules("shared", "services", "library", "cli")
    for node in ast.walk(tree)
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
    and ">>>" in (docstring := ast.get_docstring(node) or "")
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_gives_what_it_shows(name):
    names = {"np": np, "pd": pd, "tvnn": tvnn}
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], names, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert outcome.attempted and not outcome.failed


def test_the_examples_are_found():
    assert {"api.forecast", "arguments.read", "models.train"} <= {*EXAMPLES}
