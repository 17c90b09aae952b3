"""Builds what the pages display from the results of services."""
