"""Each offline stage as a plain typed function."""
