"""Frequent, closed, maximal and representative itemsets, and association rules."""
