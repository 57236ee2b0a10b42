"""Listings, verdicts and differences for a terminal, and their JSON."""
