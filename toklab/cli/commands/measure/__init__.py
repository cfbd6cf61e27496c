"""Choose a tokenizer."""
