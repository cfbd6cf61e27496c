"""Questions about tokenizers, each answered by an immutable result."""
