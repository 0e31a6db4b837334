"""Tests of association between itemsets when rows are dependent within sampling units."""
