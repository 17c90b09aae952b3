"""Deciding: models that give each candidate pair a match probability, and cuts that turn it into a decision."""
