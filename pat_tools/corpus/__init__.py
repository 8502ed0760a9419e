"""Finding inputs, naming outputs, and mapping work over files."""
