"""Which tokenizer suits a corpus best?"""
