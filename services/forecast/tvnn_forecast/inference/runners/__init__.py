"""One runner for each graph interface that a card can name.

A runner is frozen once a release has stored models for it. It takes its sizes from the card, and
nothing from the pretrained network that is installed. New graph inputs or outputs get a new runner.
"""
