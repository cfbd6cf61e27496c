import json
from dataclasses import replace

import pytest

from toklab.app.server.visitors.limits import Limits
from toklab.app.server.visitors.storage import Storage
from toklab.app.server.visitors.tokenizers import TokenizerStore
from toklab.app.server.visitors.workspace import Workspaces


@pytest.fixture(scope="session")
def words():
    """`words("a", "b")` is the text of a WordLevel tokenizer.json; keywords replace its parts."""

    def write(*vocabulary, **parts):
        ids = {word: number for number, word in enumerate(["<unk>", *vocabulary])}
        spec = {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": None,
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": None,
            "decoder": None,
            "model": {"type": "WordLevel", "vocab": ids, "unk_token": "<unk>"},
        }
        return json.dumps(spec | parts)

    return write


@pytest.fixture
def workspaces(tmp_path):
    """`workspaces(**limits)` is a server's state, without the server. It is public by default."""
    return lambda **limits: Workspaces(
        TokenizerStore(replace(Limits(), **limits), tmp_path / "hub"), Storage(tmp_path / "server")
    )
