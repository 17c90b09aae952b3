"""Screens a list against a reference list: the scored pairs of a linkage, as hits that people decide."""
