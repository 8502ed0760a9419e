"""Transcripts to timed words and phones, by PocketSphinx."""
