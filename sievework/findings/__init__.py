"""The search for leading findings: a short list of tested conjunctions of conditions for each class."""
