"""A model's files: checkpoints, configs and tensors, and the rows of new tokens."""
