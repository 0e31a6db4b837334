"""Delimited text: tokenizer, dialect and header detection."""
