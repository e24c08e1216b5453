"""The enrolled voiceprints: building them, holding them in memory and searching them."""
