"""Measurements behind the figures in the docs. Run one with `python -m benchmarks.NAME`."""
