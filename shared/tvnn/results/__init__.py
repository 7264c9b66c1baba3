"""What the library's functions and `tvnn.Client` return.

pandas and matplotlib are loaded only when a table or a plot is asked for.
"""

from tvnn.results.anomalies import Anomalies
from tvnn.results.backtest import Backtest
from tvnn.results.classification import Classification
from tvnn.results.dataset import Dataset
from tvnn.results.dynamics import Dynamics
from tvnn.results.forecast import Forecast
from tvnn.results.growth import Growth
from tvnn.results.regimes import Regimes
from tvnn.results.rhythms import Rhythms

__all__ = [
    "Anomalies",
    "Backtest",
    "Classification",
    "Dataset",
    "Dynamics",
    "Forecast",
    "Growth",
    "Regimes",
    "Rhythms",
]
