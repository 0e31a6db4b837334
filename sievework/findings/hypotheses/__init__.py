"""Segments that the user names in advance, in `findings.hypotheses`."""
