"""Each column's rhythm, and whether it is more than trend and autocorrelated noise."""
