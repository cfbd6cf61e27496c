"""One outline, drawn on a page and in the terminal."""

import re

import pytest
from rich.text import Text

from toklab.core.findings import Failure, Finding
from toklab.core.messages import Message, Option
from toklab.display import console, outline
from toklab.display.markup import tag
from toklab.display.outline import (
    Answer,
    BySurface,
    Card,
    Chips,
    Code,
    Details,
    Facts,
    Failures,
    Findings,
    Note,
    Picture,
    Section,
    Small,
    Top,
)
from toklab.display.outline.as_terminal import terminal
from toklab.display.tables import Column, Table

HOSTILE = "<script>[bold]\x1b[2J"


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)

    def printed(blocks, **options):
        console.show(terminal(blocks, **options))
        return capsys.readouterr().out

    return printed


def numbers(count, title="Numbers"):
    return Table(title, [Column("Name"), Column("N", ",")], [[f"row{n}", n] for n in range(count)])


@pytest.mark.parametrize(
    "block",
    [
        HOSTILE,
        Answer(HOSTILE, [HOSTILE], badge=HOSTILE, names=[HOSTILE]),
        Small(HOSTILE),
        Note(HOSTILE, title=HOSTILE),
        Facts([HOSTILE, (HOSTILE, HOSTILE)]),
        Section(HOSTILE, HOSTILE, HOSTILE),
        Card(HOSTILE, HOSTILE, detail=HOSTILE, stats=[("1", HOSTILE)], badges=[(HOSTILE, "good")]),
        Details(HOSTILE, HOSTILE),
        Findings([Finding("code", "error", HOSTILE, HOSTILE, HOSTILE)]),
        Chips([HOSTILE, (HOSTILE, "special", HOSTILE)], HOSTILE),
        Code(HOSTILE, "diff"),
        Top(numbers(1, HOSTILE)),
    ],
    ids=lambda block: type(block).__name__,
)
def test_text_stays_text(block, printed):
    page, lines = outline.html(block), printed(block, everything=True)
    assert "&lt;script&gt;[bold]" in page
    assert "<script>" not in page
    assert "<script>[bold]" in lines
    assert "\x1b" not in page + lines


def test_the_terminal_names_what_it_leaves_out(printed):
    findings = [Finding(f"code-{n}", "warning", f"Message {n}.") for n in range(3)]
    blocks = [
        Answer("Yes."),
        Top(numbers(12), 10),
        Findings(findings, most=1),
        Details("The method", "Counting."),
        Details("Nothing", []),
    ]
    brief, whole = printed(blocks), printed(blocks, everything=True)
    assert brief.startswith("Yes.\n")
    assert brief.endswith("More with --all: 2 more rows; 2 more findings; The method.\n")
    assert "code-2 (warning)" in brief
    for detail in ("row11", "Message 2.", "Counting."):
        assert detail not in brief
        assert detail in whole
        assert detail in outline.html(blocks)
    assert "--all" not in whole
    assert "<summary>The method</summary>" in outline.html(blocks)


def test_folded_work_is_not_done(printed):
    assert "Costly" in printed([Details("Costly", lambda: 1 / 0), Picture(lambda: 1 / 0)])


def test_each_surface_gets_its_own(printed):
    blocks = [
        Failures([Failure("gone", "Missing.")]),
        BySurface(tag("svg"), Text("bars")),
        Picture(lambda: tag("figure"), instead="figures"),
    ]
    assert re.search("Missing.*<svg></svg><figure></figure>$", outline.html(blocks))
    assert printed(blocks) == "bars\n\nfigures\n"


def test_a_pipe_gets_100_columns_without_padding_and_code_whole(printed):
    code = "call(" + "argument, " * 20 + ")"
    prose = Message("word " * 60, "Use ", Option("max_length"), ".")
    lines = printed([prose, Section("Numbers", numbers(2)), Code(code)]).splitlines()
    assert lines.pop() == code
    assert 90 < max(map(len, lines)) <= 100
    assert not any(line.endswith(" ") for line in lines)
    assert lines.count("Numbers") == 1
    assert "Use --max-length." in " ".join(lines)
