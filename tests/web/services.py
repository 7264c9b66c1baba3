"""The forecast service as it runs where the `train` extra is not installed."""

import sys

from tests.processes import running

PROGRAM = "import sys; sys.modules['torch'] = None; from tvnn_cli.main import main; main()"


def without_torch(store, env=None):
    arguments = ["serve", "forecast", "--store", store, "--port", 0]
    return running([sys.executable, "-c", PROGRAM, *arguments], env=env)
