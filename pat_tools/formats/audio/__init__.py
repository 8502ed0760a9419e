"""Recordings: reading them through libsndfile or FFmpeg, and writing WAV."""
