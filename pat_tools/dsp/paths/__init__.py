"""The best path through frames."""
