"""The default enhancer: its features, mask and training."""
