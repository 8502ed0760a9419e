"""Gaussians, HMMs, small neural networks and the training loop."""
