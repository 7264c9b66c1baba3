"""PNG figures of forecasts, dynamics and backtests. The service never imports these."""
