"""Operations that make new tokenizers."""
