"""Figures of series, forecasts, dynamics and backtests. No service imports these."""
