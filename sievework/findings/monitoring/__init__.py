"""Evaluates the earlier findings of a data set on the rows that its source has gained."""
