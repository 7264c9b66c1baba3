"""The functions that `tvnn` offers: `tvnn.forecast`, `tvnn.train` and the rest.

The command line calls the same ones from their modules, and so keeps its own spelling of options.
"""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tvnn.extras import naming_the_extra
from tvnn.keywords import errors_in_python
from tvnn.results.per_series import LEFT_OUT
from tvnn_library import backtesting, classifying, describing, forecasting, models, reading, tuning
from tvnn_library.models import Model
from tvnn_library.tuning import Classifier

__all__ = [
    "Classifier",
    "Model",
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

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def _for_python(job: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @functools.wraps(job)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Returned:
        with errors_in_python(), naming_the_extra():
            result = job(*given, **named)
        # A script may never look at the notices, and must not lose a whole series unawares.
        for notice in getattr(result, "notices", ()):
            if notice.code == LEFT_OUT:
                logging.getLogger("tvnn").warning(notice.message)
        return result

    call.__module__ = "tvnn"
    return call


read = _for_python(reading.read)
forecast = _for_python(forecasting.forecast)
backtest = _for_python(backtesting.backtest)
dynamics = _for_python(describing.dynamics)
growth = _for_python(describing.growth)
rhythms = _for_python(describing.rhythms)
regimes = _for_python(describing.regimes)
train = _for_python(models.train)
load = _for_python(models.load)
finetune = _for_python(tuning.finetune)
classify = _for_python(classifying.classify)
