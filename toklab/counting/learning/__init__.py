"""What BPE training counts: the words of a text, and the pairs of symbols in those words."""
