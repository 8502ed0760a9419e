"""Phone labels and transcripts."""
