"""Significant pattern mining: the patterns associated with a class, under multiple-testing correction."""
