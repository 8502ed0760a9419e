"""What the commands share: options, error reporting and signals."""
