"""Model cards, uploads to the Hub, and the Space bundle."""
