"""Probability queries on a fitted network."""
