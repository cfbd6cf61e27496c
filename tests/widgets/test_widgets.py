"""The explorers, driven from Python. A browser drives them in tests/browser/test_jupyterlab.py."""

import json
import subprocess
import sys

import ipywidgets
import pytest

import toklab
from toklab.widgets import BoundariesExplorer, ChatExplorer, ComparisonExplorer, VocabularyExplorer

MESSAGES = [{"role": "user", "content": "Tea?"}]


@pytest.fixture(scope="module")
def words():
    return toklab.train(["the cat sat on a mat"], min_frequency=1, name="words")


def controls(widget, kind):
    found = [widget] if isinstance(widget, kind) else []
    return found + [c for child in getattr(widget, "children", ()) for c in controls(child, kind)]


def test_controls_and_attributes_follow_each_other(words):
    explorer, seen = BoundariesExplorer(["bytes", words], "the"), []
    explorer.observe(lambda change: seen.append(change.new.text), "result")
    (box,) = controls(explorer, ipywidgets.Textarea)
    box.value = "the <b>cat"
    assert explorer.result == toklab.show(["bytes", words], "the <b>cat")
    explorer.text = "mat"
    assert (box.value, seen) == ("mat", ["the <b>cat", "mat"])
    explorer.text, explorer.special = "<s>", "text"
    assert explorer.result["words"].ids == words.encode("<s>", special="text")


def test_tokenizers_can_be_added_removed_and_replaced(words):
    explorer = BoundariesExplorer(words, "the")
    controls(explorer, ipywidgets.Combobox)[0].value = " bytes"
    assert [row.tokenizer for row in explorer.result] == explorer.tokenizers == ["words", "bytes"]
    controls(explorer, ipywidgets.TagsInput)[0].value = ["words"]
    assert [row.ids for row in explorer.result] == [words.encode("the")]
    explorer.tokenizers = {"words": "bytes"}
    assert [row.ids for row in explorer.result] == [list(b"the")]


def test_failures_show_in_place_and_clear():
    explorer = BoundariesExplorer(["bytes", "<no such> file"], "a")
    assert [failure.tokenizer for failure in explorer.result.failures] == ["<no such> file"]
    assert "&lt;no such&gt; file" in explorer.to_html()
    explorer.tokenizers = []
    assert explorer.result is None
    assert "No tokenizer was given" in explorer.error
    assert "No tokenizer was given" in explorer.to_html()
    explorer.tokenizers = "bytes"
    assert explorer.error is None
    assert 'role="alert"' not in explorer.to_html()


def test_it_displays_as_a_widget_and_as_plain_html():
    explorer = BoundariesExplorer("bytes", "<script>alert(1)</script>")
    bundle = explorer._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert "<b>25</b> tokens" in bundle["text/html"]
    assert "<script>alert" not in bundle["text/html"]


def test_comparison_equals_compare_and_only_redraws_for_a_metric(words):
    explorer = ComparisonExplorer(["bytes", words], languages=["en", "th"])
    result = explorer.result
    assert (
        result.group_rows == toklab.compare(["bytes", words], toklab.udhr(["en", "th"])).group_rows
    )
    for metric in controls(explorer, ipywidgets.Dropdown)[0].options.values():
        for explorer.view in ("table", "bars"):
            explorer.metric = metric
            assert explorer.result is result
    assert 'class="tl-bars"' in explorer.to_html()
    explorer.view, explorer.metric = "dots", "premium"
    (figure,) = explorer._plot.children
    premiums = {value for trace in figure.data for value in trace.x}
    assert premiums == set(result.by_group.premium)
    explorer.languages = ["Japanes"]
    assert "Did you mean 'Japanese'" in explorer.error


def test_comparison_can_recount_an_iterator_and_shows_notices():
    explorer = ComparisonExplorer("bytes", iter(["well-known", "a"]), metric="premium")
    assert "not defined for this corpus" in explorer.to_html()
    explorer.words = "whitespace"
    assert explorer.result.summary.words.tolist() == [2]
    assert "lone surrogates" in ComparisonExplorer("bytes", ["a\ud83d"]).to_html()


def test_vocabulary_search_paging_and_clicks(words):
    explorer = VocabularyExplorer(["bytes", words], "at")
    assert explorer.result.pair_rows == toklab.overlap(["bytes", words]).pair_rows
    assert sorted(explorer.matches.token) == [" cat", " mat", " sat"]
    assert explorer.matches["bytes"].isna().all()
    explorer._panel._handle_custom_msg({"action": "list", "in": json.dumps(["bytes"])}, [])
    assert (explorer.query, explorer.without, len(explorer.matches)) == ("", ["words"], 256)
    explorer._list._handle_custom_msg({"action": "page", "page": "2"}, [])
    assert "16–30 of 256" in explorer.to_html()
    explorer.tokenizers = ["bytes"]
    assert explorer.without == []
    explorer.by, explorer.query = "regex", "("
    assert 'role="alert"' in explorer.to_html()
    assert explorer.result is not None


def test_chat_templates_tools_and_broken_json():
    tools = [{"type": "function", "function": {"name": "brew"}}]
    explorer = ChatExplorer("bytes", MESSAGES, tools=tools, template="chatml")
    assert explorer.result[0].text == toklab.chat("bytes", MESSAGES, tools, "chatml")[0].text
    menu, source = explorer._menu, explorer._source
    menu.value = menu.options[-1]
    assert "<|im_start|>" in source.value
    source.value = "{{ messages[0].content }}!"
    assert explorer.result[0].text == "Tea?!"
    explorer.conversation = '[{"role": '
    assert explorer.result is None
    assert "line 1" in explorer.error
    explorer.conversation, explorer.template = json.dumps(MESSAGES), "plain"
    assert (menu.value, explorer.result[0].text) == ("plain", "User: Tea?\n")


def test_without_the_extra_the_error_says_how_to_get_it():
    script = "import sys; sys.modules['ipywidgets'] = None; import toklab.widgets"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[notebooks]"' in run.stderr.splitlines()[-1]
