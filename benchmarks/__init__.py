"""One command for each table of docs/benchmarks.md and the other pages. Not run in CI."""

import tvnn  # noqa: F401  # Turns the libraries' telemetry off before any of them loads.
