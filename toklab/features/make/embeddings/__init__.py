"""Fit a model's weights to a changed tokenizer."""
