"""The forecast service: the TVNN, its training and its HTTP API."""
