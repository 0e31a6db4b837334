"""The web server: Dagster's UI with the status of `sievework list`, and the results."""
