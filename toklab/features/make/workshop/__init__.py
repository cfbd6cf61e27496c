"""Make or edit a tokenizer and then measure it, in the same way for every front end."""
