"""`toklab.compare` with sizes that bring the fast path and its limits down to a small corpus."""

from toklab.corpus import read_corpus
from toklab.counting.job import Tuning
from toklab.features.measure.compare.compare import Choices, run


def fast(**sizes):
    """A tuning that takes the fast path however small the corpus is."""
    return Tuning(fast_from_bytes=0, **sizes)


FAST = fast()


def compare(tokenizers, corpus, tuning=FAST, *, progress=False, **options):
    reading = {name: options.pop(name) for name in ("parallel", "group_column") if name in options}
    choices = Choices(tuning=tuning, **options)
    return run(tokenizers, read_corpus(corpus, **reading), choices, progress)


def engines(result):
    """The engine that counted each tokenizer."""
    return [tokenizer.engine for tokenizer in result.signature.tokenizers]


def agreed_engine(tok, texts, tuning=FAST, **options):
    """Both engines' figures, for groups so small that two errors cannot cancel out."""
    corpus = {str(at): texts[at : at + 8] for at in range(0, len(texts), 8)}
    result = compare(tok, corpus, tuning, **options)
    plain = compare(tok, corpus, engine="reference", **options)
    assert result.group_rows == plain.group_rows
    assert engines(plain) == ["reference"]
    assert "recounted" not in {note.code for note in result.notes}
    return engines(result)[0]
