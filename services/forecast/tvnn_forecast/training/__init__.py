"""From a user's frames to a stored version."""
