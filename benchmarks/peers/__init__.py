"""Other forecasters, from their own libraries. Each maps a Task to Forecasts."""
