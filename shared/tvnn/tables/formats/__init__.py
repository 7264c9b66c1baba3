"""Bytes to sheets of cells, one module for each file format."""
