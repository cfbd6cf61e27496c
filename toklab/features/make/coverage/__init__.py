"""How much held-out text does a vocabulary cover at each size?"""
