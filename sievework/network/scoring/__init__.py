"""Contingency tables, family scores and their cache."""
