"""The HTML of chat, special-token and audit results."""

import html
import re

import pytest

import toklab
from tests.chat.conversations import WITH_SYSTEM, say
from tests.support.resources import BERT, GPT2, XLMR
from toklab.views import chat as view

HOSTILE = '<img/src=x>"</style>'


def drawn(markup):
    rows = re.findall(r'<div class="tl-chat-text" dir="ltr">(.*?)</div>', markup, re.DOTALL)
    return html.unescape(re.sub(r"<sub>.*?</sub>|<[^>]*>", "", "".join(rows)))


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
