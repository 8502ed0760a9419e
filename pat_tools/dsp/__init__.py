"""Signal processing and statistics: arrays in, arrays out."""
