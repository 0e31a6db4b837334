"""How much the classes overlap."""
