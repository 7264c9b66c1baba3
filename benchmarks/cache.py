"""Keeps each finished run in benchmarks/results/, so that a benchmark resumes where it stopped.

The key holds the data, the settings, the code and the libraries' versions: a change to any of them
means a new run. Forecasts are kept rather than scores, so scoring is always today's.
"""

import ast
import hashlib
import importlib.metadata
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tasks import Forecasts, Task

RESULTS = Path(__file__).parent / "results"


@dataclass(frozen=True)
class Method:
    """A function of a task, with the libraries and the source files that settle its result."""

    function: Callable[..., Forecasts]
    libraries: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()

    def __call__(self, task: Task, **settings: Any) -> Forecasts:
        label = f"{task.data.name}-{self.function.__name__}"
        key = (
            task.fingerprint(),
            sorted(settings.items()),
            source_hash([Path(inspect.getfile(self.function)), *self.sources]),
            [importlib.metadata.version(library) for library in self.libraries],
        )
        return cached(label, key, lambda: self.function(task, **settings))


def cached(label: str, key: object, run: Callable[[], Forecasts]) -> Forecasts:
    path = RESULTS / f"{label}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.npz"
    if not path.exists():
        print(f"Running {label}", file=sys.stderr, flush=True)
        result = run()
        RESULTS.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial.npz")
        np.savez(partial, allow_pickle=False, **result)
        partial.replace(path)
    with np.load(path) as stored:
        return dict(stored)


def source_hash(files: Iterable[Path]) -> str:
    """Of the syntax trees, so that comments and layout do not count."""
    trees = [ast.dump(ast.parse(file.read_bytes())) for file in files]
    return hashlib.sha256("".join(trees).encode()).hexdigest()
