"""Which special tokens does each tokenizer have?"""
