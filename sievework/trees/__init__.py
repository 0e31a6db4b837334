"""Gini against entropy on cross-validated decision trees."""
