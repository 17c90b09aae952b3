"""Entities after clustering: persistent ids, manual edits, ranking of suspicious entities and merged records."""
