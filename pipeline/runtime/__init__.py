"""A run's context, cache keys, worker processes and progress."""
