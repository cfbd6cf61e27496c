"""How do two tokenizers differ?"""
