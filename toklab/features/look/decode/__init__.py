"""What text do these ids stand for?"""
