"""The pattern service: a language model that names regimes from Koopman operators."""

import tvnn  # noqa: F401  # Turns the libraries' telemetry off before any of them loads.
