"""Seeded generators of labelled tables, for training the pair classifier."""
