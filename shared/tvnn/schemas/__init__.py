"""The payloads of both services, one module for each subject."""
