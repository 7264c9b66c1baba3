"""The functions that `tvnn` offers: `tvnn.forecast`, `tvnn.train` and the rest.

Here their messages get Python's wording. The command line calls the same ones from their modules.
"""

from tvnn import arguments
from tvnn.wording import for_python
from tvnn_library import models, tuning
from tvnn_library.local import local as _local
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

read = for_python(arguments.read)
forecast = for_python(_local.forecast)
backtest = for_python(_local.backtest)
dynamics = for_python(_local.dynamics)
growth = for_python(_local.growth)
rhythms = for_python(_local.rhythms)
regimes = for_python(_local.regimes)
classify = for_python(_local.classify)
train = for_python(models.train)
load = for_python(models.load)
finetune = for_python(tuning.finetune)

for _name in __all__[2:]:  # So that pickle, and with it multiprocessing, finds each function.
    globals()[_name].__module__, globals()[_name].__qualname__ = "tvnn", _name
