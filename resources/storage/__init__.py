"""Stored asset outputs, addressed by data version."""
