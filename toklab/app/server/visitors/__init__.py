"""What each visitor has on the server, and how much they may ask for."""
