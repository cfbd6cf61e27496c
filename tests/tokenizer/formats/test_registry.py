"""A format is one module and one line. This module is such a format: a word a line."""

import pytest

import toklab
from tests.support.loopback_hub import LoopbackHub
from tests.support.small import LINES
from toklab.tokenizer.formats.configuring import configured
from toklab.tokenizer.formats.format import Format, Writer, Written
from toklab.tokenizer.formats.registry import FORMATS
from toklab.tokenizer.formats.tiktoken.engine import RankEngine
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading import layouts

CONTENT = "TOY\nat\ncat\n"


class ToyEngine(RankEngine):
    family = "toy"


def read_toy(source):
    pieces = [bytes([byte]) for byte in range(256)] + source.file.read_bytes().split()[1:]
    ranks = {piece: rank for rank, piece in enumerate(pieces)}
    return configured(ToyEngine(ranks, PATTERNS["gpt2"], saves_ranks=False), source.config)


def write_toy(parts, file):
    file.write_bytes(b"\n".join([b"TOY", *list(parts.engine.ranks)[256:]]))
    return Written()


TOY = Format(
    filenames=["words.toy"],
    suffixes=[".toy"],
    sniff=lambda head: head.startswith(b"TOY\n"),
    read=read_toy,
    writer=Writer(name="toy", write=write_toy, filename="words.toy"),
)


@pytest.fixture(autouse=True)
def _registered():
    FORMATS.append(TOY)
    yield
    FORMATS.remove(TOY)


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "words.toy").write_text(CONTENT)
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "<eos>"}')
    return toklab.load(tmp_path)


@pytest.mark.parametrize("name", ["words.toy", "mine.TOY", "no-ending", "tokenizer.model"])
def test_it_is_found_by_name_ending_or_content(tmp_path, name):
    (tmp_path / name).write_text(CONTENT)
    assert toklab.load(tmp_path / name).encode("cat") == [257]
    if "." in name:
        assert toklab.load(tmp_path).family == "toy"


def test_it_takes_its_folders_configuration(toy):
    assert toy.encode("cat<eos>") == [257, 258]


def test_its_writer_is_offered_and_checked(toy, tmp_path):
    (tmp_path / "plain.toy").write_text(CONTENT)
    toklab.load(tmp_path / "plain.toy").save(tmp_path / "copy.toy")
    assert (tmp_path / "copy.toy").read_text().split() == CONTENT.split()
    with pytest.raises(toklab.ToklabError, match=r"not saved as toy.*<eos>"):
        toy.save(tmp_path / "lossy.toy", format="toy")


def test_filters_and_errors_name_it(tmp_path):
    assert ".toy" in layouts.suffixes()
    (tmp_path / "notes.md").write_text("hello")
    for source in (tmp_path, tmp_path / "notes.md"):
        with pytest.raises(toklab.ToklabError, match=r"\.toy"):
            toklab.load(source)


def test_it_is_downloaded_from_the_hub(tmp_path, monkeypatch):
    with LoopbackHub(tmp_path) as hub:
        hub.connect(monkeypatch)
        hub.seed("alice/toy", {"words.toy": CONTENT})
        assert toklab.load("alice/toy").encode("cat") == [257]


def test_its_label_does_not_cost_it_its_split_points(toy):
    plain = RankEngine(engine_of(toy).ranks, PATTERNS["gpt2"])
    openers = plain.split_points.openers.replace("<", "")  # its special token starts so
    assert engine_of(toy).split_points == plain.split_points._replace(openers=openers)


@pytest.mark.slow
def test_it_is_counted_on_the_fast_path(toy):
    texts = [f"{line} {number}" for number in range(3000) for line in LINES]
    result = toklab.compare(toy, texts)
    assert result.summary["tokens"][0] == sum(len(toy.encode(text)) for text in texts)
    assert result.signature.tokenizers[0].engine != "reference"
