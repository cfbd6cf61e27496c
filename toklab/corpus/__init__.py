"""Files, folders and data sets as one stream of documents.

    corpus = read_corpus(source)          # or read_files(names), udhr(), samples()
    for document in corpus: ...

    reading = start(corpus)               # the same pass, with its progress and its log
    for document in reading:
        advance(reading.done, reading.total)
    reading.log.notes

    with replayable(corpus) as corpus:    # for several passes over any source
        ...

`toklab.corpus.shards` splits a corpus for other machines.
"""

from toklab.corpus.bundled import DEFAULT_LANGUAGES, samples, udhr
from toklab.corpus.collection import Corpus, arguments_of, files_of, finish, options_of, start
from toklab.corpus.documents import BadRow, Document, RawRow
from toklab.corpus.groups import english_group
from toklab.corpus.languages import Translation, translations
from toklab.corpus.log import ReadLog
from toklab.corpus.passes import Pass
from toklab.corpus.preview import columns_of
from toklab.corpus.raw import start_rows
from toklab.corpus.sources import CorpusSource, read_corpus, read_datasets, read_files
from toklab.corpus.spooling import is_replayable, replayable
from toklab.corpus.subsets import subset

__all__ = [
    "DEFAULT_LANGUAGES",
    "BadRow",
    "Corpus",
    "CorpusSource",
    "Document",
    "Pass",
    "RawRow",
    "ReadLog",
    "Translation",
    "arguments_of",
    "columns_of",
    "english_group",
    "files_of",
    "finish",
    "is_replayable",
    "options_of",
    "read_corpus",
    "read_datasets",
    "read_files",
    "replayable",
    "samples",
    "start",
    "start_rows",
    "subset",
    "translations",
    "udhr",
]
