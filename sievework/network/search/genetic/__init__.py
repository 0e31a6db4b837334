"""The EKGA and DGA genetic algorithms."""
