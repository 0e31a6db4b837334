"""Assigning rows to cross-validation folds."""
