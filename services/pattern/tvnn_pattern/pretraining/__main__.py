"""Rebuilds `tvnn/patterns`: `python -m tvnn_pattern.pretraining [FOLDER] [--seed S]`."""

import argparse
from pathlib import Path

from tvnn.progress import showing
from tvnn_pattern.classifier import BUILT_IN_FOLDER
from tvnn_pattern.pretraining.build import Plan, build

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", default=BUILT_IN_FOLDER)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
with showing("Making tvnn/patterns") as progress:
    card = build(options.folder, Plan(seed=options.seed), progress)
print(card.summary)
