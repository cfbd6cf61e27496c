"""Prepare a fine-tune: chat templates, special tokens, the audit and its repair."""
