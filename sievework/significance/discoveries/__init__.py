"""From significant tests to the reported table."""
