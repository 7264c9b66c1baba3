"""What a series and its forecasts show: backtests, dynamics, growth and rhythms."""
