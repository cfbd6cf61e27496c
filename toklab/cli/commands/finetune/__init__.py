"""Prepare a fine-tune."""
