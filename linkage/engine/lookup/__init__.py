"""Look-up: scores one query record against an index of all sources."""
