"""What would spoil a fine-tune?"""
