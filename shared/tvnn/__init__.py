"""What both services and their callers share."""
