"""Naming, guarding and resuming outputs."""
