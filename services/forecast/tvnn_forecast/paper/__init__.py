"""The recipe as published: its network, its loss and its training loop."""
