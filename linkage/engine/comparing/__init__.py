"""Comparing: computes a distance per field for each pair."""
