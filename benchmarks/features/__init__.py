"""Each feature through each interface, at two sizes: `python -m benchmarks.features`."""
