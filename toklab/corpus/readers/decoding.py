"""A file's blocks of bytes as text."""

import codecs
from collections.abc import Iterator
from itertools import chain

from toklab.core.encodings import UNICODE, encoding_of
from toklab.core.errors import ToklabError
from toklab.core.messages import Message
from toklab.corpus.log import FileNote, ReadLog
from toklab.corpus.options import ENCODING

# No decoder yields a lone surrogate, so one can mark the bytes that did not decode.
DAMAGE = "\udcff"
codecs.register_error("toklab-mark", lambda error: (DAMAGE, error.end))

_ADVICE = Message(" Save it as UTF-8, or name its encoding with ", ENCODING, ".")


class Decoder:
    """Decodes one file, with DAMAGE for invalid bytes. A detected code page is noted in `log`."""

    def __init__(self, label: str, encoding: str | None, log: ReadLog) -> None:
        self.label, self.encoding, self._log = label, encoding, log

    def decode(self, blocks: Iterator[bytes]) -> Iterator[str]:
        while self.encoding is None:
            block = next(blocks, None)
            if block is None:
                return
            if block.isascii():  # it says nothing about the encoding
                yield block.decode()
                continue
            following = next(blocks, b"")
            self.encoding = self._detect(block + following)
            blocks = chain([block, following], blocks)
        try:
            yield from codecs.iterdecode(blocks, self.encoding, "toklab-mark")
        except UnicodeError as error:
            raise ToklabError(f"{self.label} is not {self.encoding}: {error}.") from error

    def damage(self) -> Message:
        problem = f"these bytes are not valid {self.encoding}, so the file is damaged or mixes"
        return Message(f"{problem} encodings.", _ADVICE)

    def _detect(self, sample: bytes) -> str:
        encoding = encoding_of(sample)
        if encoding not in UNICODE:
            advice = Message(" If that is wrong, name the encoding with ", ENCODING, ".")
            self._log.note_file(FileNote(f"Not UTF-8, and read as {encoding}", advice), self.label)
        return encoding
