"""The forecast service: the TVNN, its training and its HTTP API."""

import tvnn  # noqa: F401  # Turns the libraries' telemetry off before any of them loads.
