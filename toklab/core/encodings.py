"""Which encoding a user's file is in."""

import codecs

UNICODE = ("utf-8", "utf-16", "utf-32")

_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # the first begins like UTF-16's
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
# The detector uses the web's names, under which Python has only a part of each code page.
_PYTHON_NAMES = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}


def marked_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if a byte order mark says so."""
    return next((name for name, marks in _MARKS.items() if head.startswith(marks)), None)


def encoding_of(sample: bytes) -> str:
    """The encoding of a file, from its start: one of UNICODE, or a code page."""
    from chardetng_py import EncodingDetector

    if marked := marked_encoding(sample):
        return marked
    if _is_mostly_utf8(sample):
        return "utf-8"
    detector = EncodingDetector()
    detector.feed(sample, last=False)  # the sample may end inside a character
    name = detector.guess(tld=None, allow_utf8=False)
    return _PYTHON_NAMES.get(name, name)


def _is_mostly_utf8(data: bytes) -> bool:
    """One damaged byte makes detectors read a whole UTF-8 file as mojibake. It is an error here."""
    text = data.decode("utf-8", "ignore")
    valid = len(text.encode())
    return len(data) - valid <= (valid - len(text.encode("ascii", "ignore"))) // 2
