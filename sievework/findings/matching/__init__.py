"""Applies published findings to new raw rows."""
