"""Make or change a tokenizer.

`edit.py` says what an edit declares, and `run.py` runs one. Each folder with an `edit.py` is an
edit. `diff/` is the before and after that they all report, and `embeddings/` fits a model to one.
"""
