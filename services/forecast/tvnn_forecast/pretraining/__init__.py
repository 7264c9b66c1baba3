"""Makes `tvnn/base`: its corpus of simulations, the training loop and the export."""
