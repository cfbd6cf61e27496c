"""Continue a BPE tokenizer's training on new text."""
