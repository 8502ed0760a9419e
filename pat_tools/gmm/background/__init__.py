"""The built-in background model, which finds speech and gives calibrated scores."""
