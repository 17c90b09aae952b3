"""Screening: the hits of the current run against a reference list, and the decisions on them."""
