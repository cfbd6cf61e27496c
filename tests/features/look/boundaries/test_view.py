import io
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

import toklab
from tests.support.resources import GPT2, MBERT, SMOL, T5, XLMR
from toklab.display.outline.as_terminal import terminal
from toklab.features.look.boundaries import view as boundaries

AWKWARD = st.text(st.sampled_from("ab 1\n\t<>&\"'éकि्مر喝½🦒\u0301"), max_size=30)


class Rows(HTMLParser):
    """Each row's spans, as dicts of their attributes and their `text`."""

    def __init__(self, markup):
        super().__init__()
        self.rows, self.tags, self._inside = [], set(), False
        self.feed(str(markup))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if "tl-boundaries-row" in dict(attrs).get("class", ""):
            self.rows.append([])
            self._inside = True
        elif self._inside and tag == "span":
            self.rows[-1].append(dict(attrs, text=""))

    def handle_endtag(self, tag):
        self._inside &= tag != "div"

    def handle_data(self, data):
        if self._inside:
            self.rows[-1][-1]["text"] += data


def drawn(tokenizer, text, **options):
    return Rows(boundaries.html(toklab.show(tokenizer, text), **options)).rows[0]


def printed(result, everything=False, **options):
    console = Console(file=io.StringIO(), width=100, **options)
    console.print(terminal(boundaries.outline(result), everything=everything))
    return console.file.getvalue()


@pytest.mark.parametrize(
    "source", ["bytes", GPT2, T5, *(pytest.param(s, marks=pytest.mark.slow) for s in (XLMR, MBERT))]
)
@given(text=AWKWARD)
def test_the_display_is_the_text_and_describes_every_token(real, source, text):
    spans = drawn(real(source), text)
    assert "".join(span["text"] for span in spans) == text
    assert all(span["text"] == text[int(span["data-s"]) : int(span["data-e"])] for span in spans)
    lines = [line for span in spans for line in span["title"].split("\n")]
    if not any(line.endswith("more") for line in lines):
        ids = [int(line.split()[1]) for line in lines if line.startswith("id ")]
        assert ids == real(source).encode(text)


@given(text=AWKWARD, cut=st.integers(1, 30))
def test_windows_cover_the_text_once(text, cut):
    windows = [(start, min(start + cut, len(text))) for start in range(0, len(text), cut)]
    assert "".join(s["text"] for w in windows for s in drawn("bytes", text, window=w)) == text


def test_a_split_character_is_its_glyph_with_a_count(real):
    giraffe = drawn(real(GPT2), "a🦒b")[1]
    assert (giraffe["text"], giraffe["data-n"]) == ("🦒", "3")
    assert [line.split(" | ")[2] for line in giraffe["title"].split("\n")] == [
        "bytes F0 9F",
        "bytes A6",
        "bytes 92",
    ]


def test_a_letter_keeps_its_marks_and_an_emoji_its_joiners():
    assert [span["text"] for span in drawn("bytes", "किa👩‍👧")] == ["कि", "a", "👩‍👧"]


def test_special_unknown_and_lost_differ(real):
    looks = [span["class"] for span in drawn(real(SMOL), "<|im_end|>a\x04b")]
    assert (looks[0], looks[2]) == ("tl-special", "tl-lost")
    assert drawn(real(T5), "x{")[-1]["class"] == "tl-unknown"
    assert "⟦<|im_end|>⟧│a│⟨✗‹U+0004›⟩│b" in printed(toklab.show(real(SMOL), "<|im_end|>a\x04b"))


def test_the_cuts_show_where_styles_are_stripped():
    result = toklab.show({"a": "bytes", "b": toklab.load("bytes").add_tokens(["tea"])}, "a teas")
    plain = re.sub("<[^>]*>", "", boundaries.html(result))
    assert "a│·│tea│s" in plain
    assert "t│e│as" in plain


def test_the_ids_view_lists_the_ids():
    assert "".join(span["text"] for span in drawn("bytes", "né", view="ids")) == "110, 195, 169"


def test_text_tokens_and_names_stay_text():
    attack = '"><img src=x>\x1b[2J[red]'
    tok = toklab.load("bytes").add_special_tokens([attack])
    result = toklab.show({attack: tok, "plain": "bytes"}, attack)
    for view in ("both", "ids"):
        assert "img" not in Rows(boundaries.html(result, view=view)).tags
    shown = printed(result, force_terminal=True, color_system="truecolor")
    assert "\x1b[2J" not in shown
    assert "[red]" in shown
    assert "\x1b[38;2;" in shown


def test_a_stored_result_draws_the_same():
    result = toklab.show({"a": "bytes", "b": toklab.load("bytes").add_tokens(["tea"])}, "a teapot")
    assert "1 place" in result.to_html()
    assert toklab.load_result(result.to_json()).to_html() == result.to_html()


@pytest.mark.parametrize("count", [1, 4, 8])
@pytest.mark.parametrize("text", ["tea time " * 300, "茶\n" * 300, "a pot of tea for two, please"])
def test_the_terminal_fits_a_screen_and_all_gives_the_rest(count, text):
    result = toklab.show({f"t{n}": "bytes" for n in range(count)}, text + "END")
    brief, whole = printed(result), printed(result, everything=True)
    assert len(brief.splitlines()) <= 40
    assert ("--all" in brief) == (brief != whole)
    assert "E│N│D" in whole.replace("\n", "")
    assert str(result[0].ids) in " ".join(whole.split())


def test_a_sentence_is_printed_with_all_its_ids():
    result = toklab.show(dict.fromkeys("abcd", "bytes"), "Tokenizers disagree: 1234567 is 🍵")
    assert " ".join(printed(result).split()).count(str(result[0].ids)) == 4
