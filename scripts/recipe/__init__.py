"""The training material of the built-in model."""
