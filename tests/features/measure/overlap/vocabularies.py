"""Tokenizers whose vocabularies a test spells out."""

from tokenizers import Tokenizer, models, pre_tokenizers

import toklab

HOSTILE = "<img/src=x/onerror=alert(1)>"


def word_level(*vocabulary):
    """`[UNK]` has id 0, and the words follow."""
    ids = {word: number for number, word in enumerate(["[UNK]", *vocabulary])}
    backend = Tokenizer(models.WordLevel(ids, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.add_special_tokens(["[UNK]"])
    return backend


def words(*vocabulary):
    return toklab.load(word_level(*vocabulary))
