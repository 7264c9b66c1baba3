"""Simulated series, for the page, the demo and `tvnn simulate`."""
