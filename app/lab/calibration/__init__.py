"""Fits scores and thresholds to labelled speech. `fitting` is the way in."""
