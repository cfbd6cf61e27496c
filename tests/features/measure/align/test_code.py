import inspect
import io
import keyword
import shlex
import sys
import textwrap
import token
import tokenize

import pytest

import toklab
from tests.support.resources import GPT2, T5, unavailable
from toklab import ToklabError, ToklabWarning
from toklab.features.measure.align import syntax
from toklab.features.measure.align.syntax import GRAMMARS, parse
from toklab.tokenizer.internals import engine_of

# Each has the identifier `total`, the keyword `return`, `+`, a string, a number and a comment.
PROGRAMS = {
    "C": 'int f(int total) { g("é b"); return total + 1; } // note',
    "C++": 'int f(int total) { g("é b"); return total + 1; } // note',
    "C#": 'class A { int F(int total) { G("é b"); return total + 1; } } // note',
    "Go": 'package a\nfunc f(total int) int { g("é b"); return total + 1 } // note',
    "Java": 'class A { int f(int total) { g("é b"); return total + 1; } } // note',
    "JavaScript": 'function f(total) { g("é b"); return total + 1; } // note',
    "Python": 'def f(total):\n    g("é b")\n    return total + 1  # note',
    "Ruby": 'def f(total)\n  g("é b")\n  return total + 1\nend # note',
    "Rust": 'fn f(total: i32) -> i32 { g("é b"); return total + 1; } // note',
    "TypeScript": 'function f(total: string) { g("é b"); return total + 1; } // note',
    "TSX": 'function f(total: string) { g("é b", <i/>); return total + 1; } // note',
}


@pytest.fixture(autouse=True)
def _grammars():
    try:
        parse("", "Python")
    except ToklabError as error:
        unavailable(str(error))


def lexed(text):
    """The span and category of each of Python's own tokens. An f-string is one."""
    starts = [0]
    for line in text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    found, opened = [], []
    for kind, string, *ends, _ in tokenize.generate_tokens(io.StringIO(text).readline):
        if not string.strip():
            continue
        start, end = (starts[line - 1] + column for line, column in ends)
        name = token.tok_name[kind]
        if name == "FSTRING_START":
            opened.append(start)
        elif name == "FSTRING_END":
            start, name = opened.pop(), "STRING"
        if not opened:
            found.append((start, end, "KEYWORD" if keyword.iskeyword(string) else name))
    return found


@pytest.mark.parametrize("module", [shlex, textwrap, token])
def test_leaves_are_the_tokens_of_pythons_lexer(module):
    text = inspect.getsource(module)
    categories = {
        "NAME": {"identifier"},
        "KEYWORD": {"keyword"},
        "OP": {"operator", "punctuation"},
        "STRING": {"literal"},
        "NUMBER": {"literal"},
        "COMMENT": {"comment"},
    }
    leaves, expected = parse(text, "Python").leaves, lexed(text)
    assert [leaf[:2] for leaf in leaves] == [each[:2] for each in expected]
    for leaf, (_, _, kind) in zip(leaves, expected, strict=True):
        assert leaf.category in categories[kind]


def test_leaf_alignment_equals_a_count_from_the_lexer_and_the_librarys_offsets(real):
    text, tok = inspect.getsource(textwrap), real(GPT2)
    offsets = engine_of(tok).backend.encode(text).offsets

    def is_cut(at):
        return not any(text[a:at].strip() and text[at:b].strip() for a, b in offsets if a < at < b)

    spans = lexed(text)
    aligned = sum(is_cut(start) and is_cut(end) for start, end, _ in spans)
    row = toklab.align(tok, code={"python": text}).summary.iloc[0]
    assert (row.leaves, row.leaf_alignment) == (len(spans), aligned / len(spans))
    assert 0.3 < row.leaf_alignment < 0.9


@pytest.mark.parametrize("language", GRAMMARS)
def test_every_language_has_its_leaves_and_categories(language):
    text = PROGRAMS[language]
    source = parse(text, language)
    assert not source.has_errors
    found = {text[leaf.start : leaf.end]: leaf.category for leaf in source.leaves}
    expected = {
        "total": "identifier",
        "return": "keyword",
        "+": "operator",
        "(": "punctuation",
        '"é b"': "literal",
        "1": "literal",
        text[text.index(" note") - 2 :].strip(): "comment",
    }
    assert {leaf: found.get(leaf) for leaf in expected} == expected
    covered = "".join(text[leaf.start : leaf.end] for leaf in source.leaves)
    assert "".join(covered.split()) == "".join(text.split())


def test_identifiers_and_indentation():
    tok = toklab.load("bytes").add_tokens(["get", "HTTP", "Serv", "er", "max", "_size", "()", "  "])
    row = toklab.align(tok, code={"Python": "if x:\n    getHTTPServer()\n    max_size\n"})
    row = row.summary.iloc[0]
    assert row.tokens_per_identifier == (1 + 4 + 2) / 3
    assert row.identifier_cut_precision == 3 / 4  # all but Serv|er
    assert (row.leaves, row.punctuation_alignment) == (7, 1 / 3)
    assert (row.indentation_cost, row.whitespace_kept) == (2, 1)


def test_a_tokenizer_that_drops_whitespace_is_found_out(real):
    summary = toklab.align([real(GPT2), real(T5)], code=True).summary
    assert summary.whitespace_kept.tolist() == [1, pytest.approx(1 / 9)]  # one sample is one line
    assert summary.indentation_cost[0] > 3
    assert summary.indentation_cost[1] == 0
    assert summary.lossy.tolist() == [False, True]


def test_a_folder_gives_a_group_for_each_language(tmp_path):
    files = {"a.py": "x = 1\n", "b[1].py": "def (:\n", "c.rs": "fn f() {}\n", "d.md": "# Notes\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.warns(ToklabWarning) as caught:
        result = toklab.align("bytes", code=tmp_path)
    assert dict(zip(result.by_group.group, result.by_group.files, strict=True)) == {
        "Python": 2,
        "Rust": 1,
    }
    assert [str(warning.message) for warning in caught] == list(result.notes)
    assert "Left out 1 of the files" in result.notes[0]
    assert "1 of 2 Python files do not parse cleanly" in result.notes[1]
    with pytest.raises(ToklabError, match="None of the files is source code"):
        toklab.align("bytes", code=tmp_path / "d.md")


def test_without_tree_sitter_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    syntax._parser_maker.cache_clear()
    with pytest.raises(ToklabError, match=r"\[code\]"):
        toklab.align("bytes", code={"Go": "package a"})
