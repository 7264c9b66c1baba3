"""The recipe as published. `recipe` is the entry point, and `network` and `loss` the model."""
