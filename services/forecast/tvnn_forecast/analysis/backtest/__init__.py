"""Rolling-origin backtests: the cut, the baselines, the scores and the verdict."""
