"""Directed graphs and their equivalence classes."""
