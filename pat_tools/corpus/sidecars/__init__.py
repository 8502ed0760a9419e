"""The files that describe recordings: labels, transcripts and tracks."""
