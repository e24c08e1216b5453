"""Trains the speech detector. Needs the `train` extra (PyTorch)."""
