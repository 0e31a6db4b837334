"""Structure search, one module or package for each algorithm."""
