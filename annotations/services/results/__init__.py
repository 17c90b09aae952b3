"""The current run under the current labels: entities, edits, look-up, downloads and the report."""
