"""Make one tokenizer of several."""
