"""Choose a tokenizer: cost on a corpus, alignment, overlap and the leaderboard."""
