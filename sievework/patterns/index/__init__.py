"""The CFP-tree, its queries, and representative patterns."""
