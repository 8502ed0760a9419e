"""The tube model: likelihood, decoding and training. It opens no files."""
