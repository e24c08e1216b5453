"""Speakers and their samples, from enrolment to erasure."""
