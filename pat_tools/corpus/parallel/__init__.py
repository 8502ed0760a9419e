"""Mapping work over processes or Dask, and checkpoints."""
