"""A corpus as training text: its passages, what is held out, and a record of what was learnt."""
