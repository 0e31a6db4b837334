"""The default engine: trees from integer histograms, with the split rule of MLlib."""
