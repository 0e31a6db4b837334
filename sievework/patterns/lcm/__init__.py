"""The LCM search, with one kernel for each data layout."""
