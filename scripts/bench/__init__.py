"""Benchmarks: the installed commands beside their peers, in one run."""
