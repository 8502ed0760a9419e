"""What the commands' functions share."""
