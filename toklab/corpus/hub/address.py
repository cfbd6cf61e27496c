"""How a user names a data set: `org/name[@revision][:config[:split]]`, or its page's address."""

import os
import re
from typing import NamedTuple

from toklab.corpus.readers.formats import named_format

_ID = re.compile(
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[^:]+))?"
    r"(?::(?P<config>[^:/]*)(?::(?P<split>[\w.-]+))?)?",
    re.ASCII,
)
_PAGE = re.compile(
    r"https://(?:huggingface|hf)\.co/datasets/(?P<repo>[\w.-]+/[\w.-]+)"
    r"(?:/tree/(?P<revision>[^/?#]+)|/viewer(?:/(?P<config>[^/?#]+)(?:/(?P<split>[^/?#]+))?)?)?"
    r"/?(?:[?#].*)?"
)


class Address(NamedTuple):
    repo: str
    revision: str | None = None
    config: str | None = None
    split: str | None = None


def parse_address(text: str) -> Address | None:
    found = _ID.fullmatch(text) or _PAGE.fullmatch(text)
    if found is None:
        return None
    return Address(found["repo"], found["revision"], found["config"] or None, found["split"])


def names_a_dataset(name: object) -> bool:
    """Whether to ask the Hub. A mistyped path, such as data/tran or texts/a.txt, is not sent."""
    address = parse_address(name) if isinstance(name, str) else None
    if address is None:
        return False
    if address.repo != name:
        return not os.path.lexists(str(name))
    return not os.path.lexists(address.repo.partition("/")[0]) and not named_format(address.repo)
