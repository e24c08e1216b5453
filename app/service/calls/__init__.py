"""Live calls: running decisions on audio as it arrives. `call` is the way in."""
