"""Results as HTML, figures and terminal text. Nothing here computes a number."""
