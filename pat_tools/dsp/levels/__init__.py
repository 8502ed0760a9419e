"""Speech level, noise floor, voice activity and bandwidth."""
