"""Reading: source files of any supported format as rows of strings."""
