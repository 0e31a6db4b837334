"""Hypothesis tests, multiple-testing corrections and effect sizes, on arrays of counts."""
