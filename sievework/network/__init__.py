"""Bayesian-network structure learning."""
