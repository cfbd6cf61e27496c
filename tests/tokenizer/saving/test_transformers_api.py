"""What toklab expects of the names in transformers that are private or undocumented."""

import subprocess
import sys

import pytest

import toklab
from toklab.tokenizer import transformers_api as api
from toklab.tokenizer.settings import Settings

MESSAGES = [{"role": "user", "content": "é"}]


@pytest.mark.slow
def test_threads_may_be_the_first_to_import_it_at_once(tmp_path):
    script = """
import toklab
from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(3).map(toklab.load("bytes").save, "abc"))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("?/tokenizer.json"))) == 3


def test_the_compiler_has_transformers_own_filters():
    template = api.compile_chat_template("{{ messages[0].content | tojson }}")
    assert template.render(messages=MESSAGES) == '"é"'  # Jinja's own filter would escape it


def test_the_renderer_gives_texts_and_generated_spans():
    rendered = api.render_chat_template(
        conversations=[MESSAGES],
        chat_template="a{% generation %}{{ messages[0].content }}{% endgeneration %}",
        return_assistant_tokens_mask=True,
    )
    assert rendered == (["aé"], [[(1, 2)]])


@pytest.mark.slow
def test_the_renderer_uses_a_replaced_compiler():
    script = (
        "from toklab.tokenizer import transformers_api as api\n"
        "api.replace_template_compiler(lambda source: api.compile_chat_template(source.upper()))\n"
        "print(api.render_chat_template(conversations=[[]], chat_template='quiet')[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['QUIET']\n"


@pytest.mark.parametrize(
    "settings", [Settings(model_type="bert"), Settings(class_name="BertTokenizerFast")]
)
def test_a_class_is_found_by_name_or_by_model_type(settings):
    assert api.model_class(settings) is api.transformers().BertTokenizer


def test_only_tokenizer_classes_are_found():
    assert api.model_class(Settings(class_name="AutoModel")) is None


def test_a_name_that_has_gone_gives_a_clear_error(monkeypatch):
    monkeypatch.delattr("transformers.utils.chat_template_utils.render_jinja_template")
    with pytest.raises(toklab.ToklabError, match=r"transformers 5\S+ has no .*render_jinja_temp"):
        api.render_chat_template()


EXPORTS = """
import sys
from toklab.tokenizer import transformers_api as api
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
if sys.argv[1] == "lightly":
    api.import_lightly()
else:
    sys.modules["torch"] = None
names = sorted((key, sorted(names)) for key, names in api.transformers()._import_structure.items())
print(sum(file.endswith("modeling_bert.py") for file in opened) > 0, names)
"""


@pytest.mark.slow
def test_a_light_import_finds_the_same_names_and_reads_the_models_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path))

    def imported(way):
        printed = subprocess.check_output([sys.executable, "-c", EXPORTS, way], text=True)
        return printed.split(" ", 1)

    _, names = imported("plainly")
    first, second = imported("lightly"), imported("lightly")
    assert "BertTokenizer" in first[1]
    assert (first[0], second[0]) == ("True", "False")
    assert first[1] == second[1] == names
