"""Makes a complete model folder from a corpus. `run` is the way in."""
