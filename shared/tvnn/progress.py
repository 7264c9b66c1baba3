"""How long work says how far it has come, with no knowledge of who shows it."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and a few words on the stage."""
