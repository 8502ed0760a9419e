"""CSV, lists and other programs' pitch formats."""
