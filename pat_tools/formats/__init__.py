"""Audio, tracks and model files: the only code that touches bytes."""
