"""Clustering: from scored pairs to entities."""
