"""The two passes over a source: counting its records, then reading them."""
