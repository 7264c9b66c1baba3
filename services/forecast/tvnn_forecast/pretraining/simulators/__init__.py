"""Simulated biological processes, and the ways in which they get measured."""
