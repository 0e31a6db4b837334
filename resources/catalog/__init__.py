"""The home directory and the data sets that are registered in it."""
