"""One command for each table of docs/benchmarks.md and the other pages. Not run in CI."""
