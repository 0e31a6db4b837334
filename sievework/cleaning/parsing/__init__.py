"""From text to numbers, dates and normalized categories."""
