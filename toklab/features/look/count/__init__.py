"""How many tokens are in these files?"""
