"""Time market-graph as its users run it: `python -m benchmarks --help`."""
