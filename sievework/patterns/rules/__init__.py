"""Apriori and association rules."""
