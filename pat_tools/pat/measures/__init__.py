"""What phoneticians measure: formants, voice quality, and the state of a recording."""
