"""The HTML of chat, special-token and audit results."""

import html
import re

import pytest

import toklab
from tests.conversations.samples import WITH_SYSTEM, say
from tests.support.resources import BERT, GPT2, XLMR
from toklab.features.finetune.chat import view

HOSTILE = '<img/src=x>"</style>'


def drawn(markup):
    rows = re.findall(r'<div class="tl-chat-text" dir="ltr">(.*?)</div>', markup, re.DOTALL)
    return html.unescape(re.sub(r"<sub>.*?</sub>|<[^>]*>", "", "".join(rows)))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["bytes", GPT2, BERT, XLMR])
def test_the_drawing_covers_the_text_exactly_once(source, real):
    result = toklab.chat(real(source), [*WITH_SYSTEM, say("user", "喝茶 ½ 한 ")], template="chatml")
    assert drawn(result.to_html()) == result[0].text


def test_a_long_rendering_is_counted_whole_and_drawn_in_part():
    markup = toklab.chat("bytes", [say("user", "x" * 5000)], template="plain").to_html()
    assert len(drawn(markup)) == view.SHOWN_TOKENS
    assert "1,007 more tokens" in markup


def test_users_text_stays_text():
    tok = toklab.load("bytes", name=HOSTILE).add_special_tokens([HOSTILE], eos_token=HOSTILE + "!")
    messages = [say(HOSTILE, HOSTILE), say("assistant", HOSTILE)]
    raising = "{{ raise_exception(messages[0].content) }}"
    results = [
        toklab.chat(tok, messages, template={HOSTILE: "chatml", "raising": raising, "own": None}),
        toklab.special_tokens(tok, markers=[HOSTILE]),
        toklab.audit(tok, [messages], template="chatml"),
        toklab.audit(tok, [messages], template=raising),
    ]
    for result in results:
        assert "&lt;img/src=x&gt;" in result.to_html()
        assert "<img" not in result.to_html()


def test_figures_stay_apart_without_styles():
    turn = [say("user", "a"), say("assistant", "b")]
    for result in (
        toklab.chat("bytes", turn, template="plain"),
        toklab.audit("bytes", [turn], template="plain"),
    ):
        markup = result.to_html()
        assert markup.count('<span class="tl-stat">') > 1
        assert '</span><span class="tl-stat">' not in markup


def test_a_plain_prompt_shows_a_summary_and_what_failed():
    sources = {"b": "bytes", "gone": "./no/such"}
    for ask in (toklab.audit, toklab.special_tokens, toklab.overlap):
        assert "gone failed" in repr(ask(sources))
    assert "gone failed" in repr(toklab.show(sources, "a"))
    padded = toklab.load("bytes").add_special_tokens(eos_token="<e>", pad_token="<e>")
    assert repr(toklab.audit(padded)) == "<Audit\n  bytes: pad-is-eos (warning)>"
    assert repr(toklab.special_tokens(padded)) == "<SpecialTokens bytes: 1>"
    assert repr(toklab.chat("bytes", [say("user", "a")], template="plain")) == (
        "<Chat of 1 message(s)\n"
        "  <Rendering bytes with plain template: 8 tokens, 7 of them overhead>>"
    )
