"""Convert a tokenizer, and publish it or the app."""
