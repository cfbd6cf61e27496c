"""Findings about messages, about their rendering, and about a template as a whole."""
