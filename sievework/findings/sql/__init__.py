"""The findings as SQL predicates over the user's own columns."""
