"""From labelled matrices to a published classifier."""
