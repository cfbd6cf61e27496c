"""Add tokens by hand, and change roles, the chat template and padding."""
