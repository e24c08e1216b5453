"""Every decision runs begin, score, checks, commit: see `pipeline`."""
