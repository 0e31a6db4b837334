"""Drivers of the search, in this process and on Spark."""
