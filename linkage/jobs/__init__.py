"""Background jobs: their registry, their queue and the worker that executes them."""
