"""Side files and label selection."""
