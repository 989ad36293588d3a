"""Retrieve, generate, rank."""
