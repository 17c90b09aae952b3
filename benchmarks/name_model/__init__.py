"""Fits the name model and derives its reference tables. See docs/name-matching.md."""
