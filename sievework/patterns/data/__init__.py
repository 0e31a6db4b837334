"""Baskets and itemsets in memory."""
