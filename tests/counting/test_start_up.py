"""What a command leaves undone, because it would only cost time."""

import hashlib
import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

import toklab
from tests.support.resources import GPT2, ROOT, unavailable
from toklab.tokenizer.formats.huggingface import file as tokenizer_file
from toklab.tokenizer.formats.huggingface.arrays import VocabularyArrays
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.internals import engine_of

SCRIPT = """
import json, sys
from toklab.cli.interpreter import tune_for
from toklab.tokenizer.transformers_api import transformers
tune_for(sys.argv[1:])
transformers().AutoTokenizer
print(json.dumps(["torch" in sys.modules, transformers().is_torch_available()]))
"""


def test_a_vocabulary_is_parsed_once_for_all_its_edited_copies(real, tmp_path, monkeypatch):
    text = engine_of(real(GPT2)).with_tokens(["<a>"], special=True).tokenizer_json()
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path))
    HuggingFaceEngine(text)
    monkeypatch.delattr(VocabularyArrays, "of")
    edited = HuggingFaceEngine(text).with_tokens(["<b>"], special=True)
    assert edited.encode("Hello<a><b>") == [15496, 50257, 50258]


def test_a_large_file_is_hashed_again_only_if_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(tokenizer_file, "_SLOW_TO_HASH", 0)
    path = tmp_path / "tokenizer.json"
    text = engine_of(toklab.train(["cat cat"])).tokenizer_json()
    for data in (text.encode(), text.replace('"cat"', '"dog"').encode()):
        path.write_bytes(data)
        assert engine_of(toklab.load(path)).fingerprint == hashlib.sha256(data).hexdigest()
    monkeypatch.delattr(tokenizer_file, "hashlib")
    assert engine_of(toklab.load(path)).fingerprint == hashlib.sha256(data).hexdigest()


@pytest.mark.slow
@pytest.mark.parametrize(("options", "has_torch"), [([], False), (["--with-model"], True)])
def test_pytorch_is_imported_only_for_a_model(options, has_torch):
    if not find_spec("torch"):
        unavailable("PyTorch is not installed")
    command = [sys.executable, "-c", SCRIPT, "add-tokens", *options]
    printed = subprocess.check_output(command, cwd=ROOT)
    assert json.loads(printed) == [has_torch, has_torch]


@pytest.mark.slow
def test_a_command_checks_schemas_without_the_parser_of_addresses():
    script = (
        "import sys; from toklab.cli.interpreter import tune_for; tune_for(['chat'])\n"
        "import jsonschema\n"
        "valid = jsonschema.Draft202012Validator({'type': 'string'}).is_valid(3)\n"
        "print(valid, 'lark' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) == b"False False\n"
