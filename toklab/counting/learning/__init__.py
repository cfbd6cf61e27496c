"""What training counts: the words of a text, and their pairs for BPE or substrings for Unigram."""
