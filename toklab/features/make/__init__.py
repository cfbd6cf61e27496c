"""Make or change a tokenizer, fit its model, and show the before and after."""
