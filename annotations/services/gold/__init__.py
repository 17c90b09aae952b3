"""Gold sets: immutable copies of a project's labels, and their exports."""
