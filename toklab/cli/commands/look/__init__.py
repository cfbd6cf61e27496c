"""Look at text."""
