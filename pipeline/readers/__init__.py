"""Readers for the corpus formats that people have."""
