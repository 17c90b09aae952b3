"""Accuracy metrics, threshold curves and sampling-based estimates."""
