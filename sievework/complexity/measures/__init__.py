"""Overlap, DMOI and the baseline measures."""
