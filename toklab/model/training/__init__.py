"""Train the rows of new tokens, and no other weight. All but `lesson` import PyTorch."""
