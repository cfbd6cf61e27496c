"""Which tokenizer is cheapest for a language, among all of the catalogue."""
