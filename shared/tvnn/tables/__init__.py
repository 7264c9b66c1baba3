"""Files and DataFrames to frames, and frames to CSV. `read` loads pandas; `write` does not."""
