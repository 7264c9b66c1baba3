"""From a user's frames to a stored version. `train` is the entry point.

`default` lays out the default recipe. It fits three things (`tuning`, `coupled_operator` and
`related_runs`) on `windows`, and keeps those that `folds` and `selection` show to help.
"""
