"""Make a tokenizer, its template and a data set ready for a fine-tune."""
