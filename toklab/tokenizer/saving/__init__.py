"""Write a tokenizer for transformers or another library, and verify that no id changed."""
