"""aeon's MiniRocket, in an environment of its own, since numba needs an older NumPy.

Each line of stdin is `fit FILE` or `predict FILE`. It answers with a line of JSON.
"""

import json
import sys
import time

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier

model = MiniRocketClassifier(random_state=0)
for line in sys.stdin:
    action, path = line.strip().split(maxsplit=1)
    arrays = np.load(path)
    training, test = (arrays[name].astype(np.float64) for name in ("X_train", "X_test"))
    labels, started = arrays["y_train"].astype(str), time.process_time()
    if action == "fit":
        model.fit(training, labels)
    guesses = model.predict(test).tolist() if action == "predict" else []
    print(json.dumps({"seconds": time.process_time() - started, "labels": guesses}), flush=True)
