"""Timing, process measurement and data that the benchmarks share."""
