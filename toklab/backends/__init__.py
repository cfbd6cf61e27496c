"""The Tokenizer, one engine a family, and the way from a source to a Tokenizer."""
