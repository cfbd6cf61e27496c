"""What a chat template does: its turns, its markers and the assistant's mask."""
