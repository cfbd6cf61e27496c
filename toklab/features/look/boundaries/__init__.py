"""Where do tokenizers cut one text?"""
