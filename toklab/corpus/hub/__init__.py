"""A data set on the Hugging Face Hub as a corpus. None of its code is run."""
