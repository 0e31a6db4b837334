"""Deciding the sampling unit: whether rows are independent, and if not, which rows belong together."""
