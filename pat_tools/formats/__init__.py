"""The formats of the files that users bring and get."""
