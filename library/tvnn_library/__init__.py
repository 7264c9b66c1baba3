"""The public functions. Use them through `tvnn`: `tvnn.forecast`, `tvnn.train` and the rest."""
