"""What a result declares about how it is stored and shared."""

import json
import pickle
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

import toklab
from toklab.core.results import (
    PATHS,
    QUOTED,
    WITH_NAMES,
    Live,
    Result,
    also_stored,
    frame,
    stored_as,
)
from toklab.features import KINDS, ResultKind


class Place(NamedTuple):
    line: int
    piece: bytes


@dataclass(frozen=True)
class Row:
    text: str = field(metadata=QUOTED)
    share: float | None = None
    rank: int | None = None

    @property
    @also_stored("length")
    def length(self):
        return len(self.text)


@dataclass(frozen=True)
class Toy(Result):
    _kind = "toy"

    rows: tuple[Row, ...] = field(metadata=stored_as("table"))
    places: tuple[Place, ...] = field(default=(), metadata=WITH_NAMES)
    files: tuple[str, ...] = field(default=(), metadata=PATHS)
    quotable: bool = False
    tokenizer = Live[object]("JSON does not hold the tokenizer.")


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "toy", ResultKind(f"{__name__}:Toy"))


def test_stored_names_and_derived_keys():
    toy = Toy((Row("secret", 0.5),), (Place(3, b"\xff"),))
    stored = json.loads(toy.to_json(quote=True))
    assert stored["table"] == [{"text": "secret", "share": 0.5, "rank": None, "length": 6}]
    assert stored["places"] == [{"line": 3, "piece": "ff"}]
    assert toklab.load_result(toy.to_json(quote=True)) == toy


def test_only_quotable_text_is_shared():
    rows = (Row("secret", 0.5),)
    assert toklab.load_result(Toy(rows).to_json()).rows == (Row("", 0.5),)
    assert "secret" in Toy(rows, quotable=True).to_json()


def test_no_absolute_path_is_shared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shared = {
        str(tmp_path / "data" / "a.txt"): "data/a.txt",
        "/home/ada/b.txt": "b.txt",
        r"C:\Users\ada\c.txt": "c.txt",
        "Cannot read /home/ada/my data/d.txt: gone.": "Cannot read d.txt: gone.",
        "Tried '/srv/x/e' and /srv/y/f.": "Tried 'e' and f.",
    }
    shared |= {same: same for same in ("Qwen/Qwen3-8B", "https://example.org/a/b", "</s> a / b")}
    reopened = toklab.load_result(Toy((), files=tuple(shared)).to_json(quote=True))
    assert list(reopened.files) == list(shared.values())


def test_a_live_attribute_survives_pickling_but_not_json():
    toy = Toy(()).carrying(tokenizer="live")
    assert pickle.loads(pickle.dumps(toy)).tokenizer == "live"
    with pytest.raises(toklab.ToklabError, match="JSON does not hold"):
        _ = toklab.load_result(toy.to_json()).tokenizer


def test_a_frame_has_its_declared_types_even_when_empty():
    for rows in ([], [Row("a"), Row("b", 0.5, 2)]):
        types = frame(rows, Row).dtypes
        assert (types["share"], types["rank"]) == ("float64", "Int64")
