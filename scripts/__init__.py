"""Benchmarks and recipes. Run them from the top folder with `python -m scripts.NAME`."""
