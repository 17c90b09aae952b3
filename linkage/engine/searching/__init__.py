"""Searching: generates the candidate pairs."""
