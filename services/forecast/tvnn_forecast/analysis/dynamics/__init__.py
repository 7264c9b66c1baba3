"""Modes and change points of a whole series, in NumPy."""
