"""Which tokens do vocabularies share?"""
