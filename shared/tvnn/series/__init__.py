"""A series in memory: its values, its time axis and its gaps. It needs NumPy alone."""
