"""A program that follows the manual of 0.1.0 still runs, or CHANGELOG.md gives its upgrade step."""

import inspect
import re
import tomllib
from operator import attrgetter
from pathlib import Path

import pytest
import typer

import toklab
from tests.support.examples import run_examples
from tests.support.resources import ROOT
from toklab.cli import build

MANUAL = Path(__file__).parent / "0.1.0"
NAMES = tomllib.loads((MANUAL / "names.toml").read_text("utf-8"))
_, *_SECTIONS = re.split(r"^## (.*)", (MANUAL / "examples.md").read_text("utf-8"), flags=re.M)
PAGES = dict(zip(_SECTIONS[::2], _SECTIONS[1::2], strict=True))
UPGRADE_STEPS = (ROOT / "CHANGELOG.md").read_text("utf-8").partition("### Upgrading")[2]


@pytest.mark.parametrize("name", NAMES["calls"])
def test_calls(name):
    shown = NAMES["calls"][name].replace(",", " ").partition("*")
    positional, keywords = shown[0].split(), shown[2].split()
    signature = inspect.signature(attrgetter(name)(toklab))
    self = [None] * ("." in name)
    bound = signature.bind(*self, *positional, **dict.fromkeys(keywords))
    assert [n for n in positional if bound.arguments.get(n) != n] == []


@pytest.mark.parametrize("kind", NAMES["attributes"])
def test_attributes(kind):
    stored = ROOT / "tests/stored/0.1.0/results" / f"{kind}.json"
    result = toklab.load("bytes") if kind == "Tokenizer" else toklab.load_result(stored)
    for name in NAMES["attributes"][kind].split():
        owner = result[0] if name.startswith("[0].") else result
        assert name.removeprefix("[0].") in dir(owner)


@pytest.mark.parametrize("name", NAMES["flags"])
def test_flags(name):
    command = typer.main.get_command(build(name)).commands[name]
    offered = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    shown = " ".join(NAMES["shared"].get(word, word) for word in NAMES["flags"][name].split())
    steps = "".join(line for line in UPGRADE_STEPS.splitlines() if f"`{name}" in line)
    assert [flag for flag in shown.split() if flag not in offered and f"{flag}`" not in steps] == []


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize("page", PAGES)
def test_examples(sandbox, page):
    run_examples(PAGES[page], page)
