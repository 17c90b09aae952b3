"""What other systems see of a project: held runs, publishing, rolling back and the change feed."""
