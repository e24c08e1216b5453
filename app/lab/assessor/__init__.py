"""Trains the network in `app.audio.assessment`. Needs the `train` extra (PyTorch)."""
