"""Charts, exports and sentences."""
