"""Files, folders and data sets as one stream of documents.

    corpus = read_corpus(source)          # or read_files(names), udhr(), samples()
    for document in corpus: ...

    reading = start(corpus)               # the same pass, with its progress
    for document in reading:
        advance(reading.done, reading.total)

    with replayable(corpus) as corpus:    # for several passes over any source
        ...

`toklab.corpus.shards` splits a corpus for other machines.
"""

from toklab.corpus.bundled import DEFAULT_LANGUAGES, Translation, samples, translations, udhr
from toklab.corpus.collection import Corpus, start
from toklab.corpus.documents import BadRow, Document
from toklab.corpus.groups import english_group
from toklab.corpus.passes import Pass
from toklab.corpus.sources import read_corpus, read_files
from toklab.corpus.spooling import is_replayable, replayable

__all__ = [
    "DEFAULT_LANGUAGES", "BadRow", "Corpus", "Document", "Pass", "Translation", "english_group",
    "is_replayable", "read_corpus", "read_files", "replayable", "samples", "start", "translations",
    "udhr",
]  # fmt: skip
