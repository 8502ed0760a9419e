"""Streams, frames, spectra, linear prediction and PSOLA."""
