"""Text handling shared by the corpus and the query."""
