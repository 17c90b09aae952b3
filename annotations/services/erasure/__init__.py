"""Removal of records from everything that a project stores. `lifecycle` has the order of the steps."""
