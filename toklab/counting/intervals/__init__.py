"""Intervals: of each figure by a bootstrap, and of the ratio of two tokenizers by a t test."""
