"""Serves the models that were trained from scratch: those of format 1, and the paper recipe's."""
