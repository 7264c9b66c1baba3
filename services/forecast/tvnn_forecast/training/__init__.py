"""From frames to a published model. `settings` alone is free of torch."""
