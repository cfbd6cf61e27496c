"""Train a tokenizer from nothing."""
