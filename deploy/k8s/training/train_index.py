"""Becomes `tvnn train` on the line of a list that belongs to this pod's index in the Job.

Usage: train_index.py LIST [OPTIONS FOR EVERY LINE]
"""

import os
import shlex
import sys
from pathlib import Path
from typing import NoReturn


def refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


listing = Path(sys.argv[1])
lines = [line.strip() for line in listing.read_text(encoding="utf-8-sig").splitlines()]
datasets = [line for line in lines if line and not line.startswith("#")]
completions = int(os.environ["JOB_COMPLETIONS"])
if completions != len(datasets):
    # Otherwise the Job would report success without having trained the last lines.
    refuse(
        f"{listing.name} lists {len(datasets)} data sets, and the Job has {completions} "
        f"completions. Set completions to {len(datasets)} in job.yaml."
    )
line = datasets[int(os.environ["JOB_COMPLETION_INDEX"])]
try:
    arguments = shlex.split(line)
except ValueError:
    refuse(f'{listing.name}: a quote is left open in {line!r}. Put the file\'s name in "...".')
os.execvp("tvnn", ["tvnn", "train", *sys.argv[2:], *arguments])
