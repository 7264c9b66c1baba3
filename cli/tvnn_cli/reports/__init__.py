"""Results as text. Each module lays out what one command prints."""
