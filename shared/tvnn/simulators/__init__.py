"""Simulated biological processes and their measurement, in NumPy alone.

`signals`, `populations` and `epidemics` hold processes, each a function of `draws.Draws` that
returns [tables, columns, rows]. `measurement` turns a process into what a file would hold.
"""
