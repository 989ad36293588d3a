"""Experiments: several seeds, tables to publish, comparisons of two systems, and ratings."""
