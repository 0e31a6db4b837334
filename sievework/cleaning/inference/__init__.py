"""Deciding each column's type and role."""
