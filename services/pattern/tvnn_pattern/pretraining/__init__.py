"""Makes `tvnn/patterns` from simulations alone."""
