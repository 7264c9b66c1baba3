"""Finds the table in a sheet, and the part that each of its columns plays."""
