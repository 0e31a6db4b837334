"""Contrasts: where the difference between two sides, such as the arms of an experiment, is not as elsewhere."""
