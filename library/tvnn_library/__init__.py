"""The functions that `tvnn` offers: `tvnn.forecast`, `tvnn.train` and the rest.

Here their messages get Python's wording. The command line calls the same ones from their modules.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tvnn import arguments
from tvnn.wording import Arguments, Returned, for_python
from tvnn_library import models
from tvnn_library.local import local as _local
from tvnn_library.models import Model

if TYPE_CHECKING:
    from tvnn_library.tuning import Classifier, finetune

__all__ = [
    "Classifier",
    "Model",
    "anomalies",
    "backtest",
    "classify",
    "dynamics",
    "finetune",
    "forecast",
    "growth",
    "load",
    "read",
    "regimes",
    "rhythms",
    "train",
]


def _public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    worded = for_python(function)
    # Pickle, and with it multiprocessing, finds a function by these names.
    worded.__module__, worded.__qualname__ = "tvnn", function.__name__
    return worded


read = _public(arguments.read)
forecast = _public(_local.forecast)
backtest = _public(_local.backtest)
anomalies = _public(_local.anomalies)
dynamics = _public(_local.dynamics)
growth = _public(_local.growth)
rhythms = _public(_local.rhythms)
regimes = _public(_local.regimes)
classify = _public(_local.classify)
train = _public(models.train)
load = _public(models.load)

if not TYPE_CHECKING:

    def __getattr__(name):
        """These two bring in the pattern service's modules, which a forecast does not need."""
        if name not in __all__:
            raise AttributeError(f"module 'tvnn_library' has no attribute {name!r}")
        from tvnn_library import tuning

        globals().update(Classifier=tuning.Classifier, finetune=_public(tuning.finetune))
        return globals()[name]
