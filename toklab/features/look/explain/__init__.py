"""Why does a tokenizer split a text as it does?"""
