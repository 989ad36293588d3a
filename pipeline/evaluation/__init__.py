"""Metrics, the comparison of systems, and the report."""
