"""Scheduled runs: refresh the database sources, run, publish within limits, and write back."""
