"""Finds the table in a sheet, and the role of each of its columns."""
