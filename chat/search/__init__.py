"""Dense and lexical look-up."""
