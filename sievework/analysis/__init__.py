"""`analyze`: every stage in one library call."""
