"""The system `llm`: a language model makes the small talk, and `default` answers if it fails."""
