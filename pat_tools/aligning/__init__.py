"""Forced alignment of English speech with its transcript, by PocketSphinx."""
