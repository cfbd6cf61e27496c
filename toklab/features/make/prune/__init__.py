"""Shrink a vocabulary to what a corpus or some scripts need."""
