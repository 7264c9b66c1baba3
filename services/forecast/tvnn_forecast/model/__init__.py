"""The TVNN in torch. Only training imports this package."""
