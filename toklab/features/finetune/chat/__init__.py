"""What does a model receive for a conversation?"""
