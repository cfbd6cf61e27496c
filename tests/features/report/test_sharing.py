"""Files made for sharing hold neither the user's text nor their absolute paths."""

import json
import re
from base64 import b64decode
from html import unescape

import pytest

import toklab

SECRET = "zebra"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("ada lovelace")
    rows = ['{"text": "tea"}', "", f'{{"text": "{SECRET} tea"}}', f'{{"{SECRET}": 1}}']
    (home / "notes.jsonl").write_text("\n".join(rows))
    (home / "gold.tsv").write_text(f"{SECRET}teas\t{SECRET}te as\n")
    for folder, added in (("one", "tea"), ("two", "ea")):
        toklab.load("bytes").add_tokens([added]).save(home / folder / "tok")
    return home


@pytest.fixture(scope="module")
def report(home):
    sources = [home / "one/tok", home / "two/tok", home / "absent/model.json"]
    with pytest.warns(toklab.ToklabWarning):
        return toklab.report(
            sources, home / "notes.jsonl", skip_bad_rows=True, morphemes=home / "gold.tsv", price=1
        )


def readable(file):
    """A file's text, with a page's downloads decoded and its tokens joined."""
    text = file.read_text("utf-8")
    downloads = [b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', text)]
    return "\n".join([text, unescape(re.sub("<[^>]*>", "", text)), *downloads])


def test_by_default_the_files_give_group_and_line(report, home, tmp_path):
    files = [report.save(tmp_path / "r.html"), report.save(tmp_path / "r.json")]
    for file in [*files, *report.save_tables(tmp_path / "tables")]:
        assert SECRET not in readable(file), file
        assert "lovelace" not in readable(file), file
        assert str(home.parent) not in readable(file), file
    assert "From notes: notes.jsonl, line 1" in readable(files[0])
    reopened = toklab.load_result(files[1])
    assert reopened.comparison.tokenizers == ("one/tok", "two/tok")
    assert (3, "") in {(found.line, found.text) for found in reopened.comparison.examples}
    assert "notes.jsonl, line 4" in reopened.to_html()
    with pytest.raises(toklab.ToklabError, match="Unknown figure"):
        report.save_figures(tmp_path, "boundaries_2")


def test_a_notebook_and_a_request_show_the_text(report, tmp_path):
    assert SECRET in re.sub("<[^>]*>", "", report._repr_html_())
    for name in ("r.html", "r.json"):
        text = readable(report.save(tmp_path / name, quote=True))
        assert (SECRET in text, "lovelace" in text) == (True, False)


def test_the_command_line_quotes_on_request(cli, home):
    sources = ("-t", "bytes", "-t", home / "one/tok")
    arguments = ("compare", *sources, home / "notes.jsonl", "--skip-bad-rows", "--json")
    plain = cli(*arguments).out
    assert not re.search(f"{SECRET}|lovelace|sampling", plain)
    assert SECRET in cli(*arguments, "--quote").out


def test_bundled_text_is_quoted():
    pair = {"bytes": "bytes", "the": toklab.load("bytes").add_tokens(["the"])}
    stored = json.loads(toklab.compare(pair, toklab.udhr("en")).to_json())
    assert "the" in stored["examples"][0]["text"]
