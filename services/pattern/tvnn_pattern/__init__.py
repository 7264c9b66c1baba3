"""The pattern service: a language model that labels Koopman matrices."""

import tvnn  # noqa: F401  # Turns the libraries' telemetry off before any of them loads.
