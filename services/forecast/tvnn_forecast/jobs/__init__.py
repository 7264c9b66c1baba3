"""Training on uploads, in a subprocess, so that the service never imports torch."""
