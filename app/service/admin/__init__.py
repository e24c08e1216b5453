"""Running the service: keys, status, upgrades and background work."""
