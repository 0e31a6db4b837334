"""Planning and running the label permutations."""
