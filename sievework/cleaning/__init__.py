"""From rows of text to typed, encoded features."""
