"""Reduces the work of review: decisions by agreement pattern, and estimates of when to stop."""
