"""The `tvnn` command."""
