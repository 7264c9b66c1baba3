"""Files and JSON series to frames on a regular time axis.

`frame`, `axis`, `gaps`, `options` and `write` need NumPy alone, so that serving stays light.
`read` brings in pandas and the file libraries.
"""
