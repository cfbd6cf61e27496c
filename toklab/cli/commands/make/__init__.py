"""Make or change a tokenizer."""
