"""Finding recordings, their segments and their speakers."""
