"""Makes `tvnn/base`: simulators, the training loop and the export."""
