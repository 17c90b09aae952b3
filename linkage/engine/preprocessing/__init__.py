"""Preprocessing: from raw cells to normalized, integer-coded columns."""
