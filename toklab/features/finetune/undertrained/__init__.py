"""Find the tokens that a model barely learnt."""
