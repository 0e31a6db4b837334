"""Small helpers that several stages share."""
