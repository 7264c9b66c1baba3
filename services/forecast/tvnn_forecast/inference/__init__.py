"""Checks a series, runs a stored graph on it and gives the answer. Free of torch."""
