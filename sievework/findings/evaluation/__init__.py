"""Tests published findings on new labelled rows."""
