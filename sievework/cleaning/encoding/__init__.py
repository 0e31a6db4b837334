"""From typed values to features, bins and items."""
