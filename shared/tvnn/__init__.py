"""Forecast biological time series, and name the dynamic regime that they are in.

    result = tvnn.forecast(data, horizon=8)    # a DataFrame or a file's path
    result.to_frame(), result.plot()

`tvnn.Client` asks the services for the same results.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tvnn import errors, telemetry

if TYPE_CHECKING:
    from tvnn.client import Client
    from tvnn.results import (
        Anomalies,
        Backtest,
        Classification,
        Dataset,
        Dynamics,
        Forecast,
        Growth,
        Regimes,
        Rhythms,
    )
    from tvnn_library import (
        Classifier,
        Model,
        anomalies,
        backtest,
        classify,
        dynamics,
        finetune,
        forecast,
        growth,
        load,
        read,
        regimes,
        rhythms,
        train,
    )

__all__ = [
    "Anomalies",
    "Backtest",
    "Classification",
    "Classifier",
    "Client",
    "Dataset",
    "Dynamics",
    "Forecast",
    "Growth",
    "Model",
    "Regimes",
    "Rhythms",
    "anomalies",
    "backtest",
    "classify",
    "dynamics",
    "errors",
    "finetune",
    "forecast",
    "growth",
    "load",
    "read",
    "regimes",
    "rhythms",
    "train",
]

telemetry.turn_off()

if not TYPE_CHECKING:  # Or type checkers would let any misspelt name pass.

    def __getattr__(name):
        """Loads each name on first use, so that the services and the command start without it."""
        if name not in __all__:
            raise AttributeError(f"module 'tvnn' has no attribute {name!r}")
        if name == "Client":
            return import_module("tvnn.client").Client
        results = import_module("tvnn.results")
        return getattr(results if name in results.__all__ else import_module("tvnn_library"), name)

    def __dir__():
        return __all__
