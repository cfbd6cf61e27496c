"""Say in plain words why the tokenizers library refused a `tokenizer.json`."""

import json
from typing import Any

import tokenizers

from toklab.core.errors import ToklabError, native_failures
from toklab.tokenizer.formats.huggingface.specs import Spec

_EMPTY_MODEL = {"type": "WordLevel", "vocab": {}, "unk_token": "?"}
_MODELS = ("BPE", "WordPiece", "Unigram", "WordLevel")
_AGAIN = "Download or save it again."


def why_invalid(data: str | bytes) -> str:
    try:
        text = data if isinstance(data, str) else data.decode()
        spec = json.loads(text)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return f"line {line:,} is not UTF-8. {_AGAIN}"
    except json.JSONDecodeError as error:
        if not text.rstrip().endswith("}") and text.lstrip().startswith("{"):
            return f"it is cut short, after {len(text):,} characters. {_AGAIN}"
        return f"its JSON breaks at line {error.lineno:,}, column {error.colno:,}. {_AGAIN}"
    except (RecursionError, ValueError):
        return f"its JSON is nested too deeply, or has a number that is too long. {_AGAIN}"
    if not isinstance(spec, dict) or not isinstance(spec.get("model"), dict):
        return 'it has no "model" with a vocabulary. Is it another kind of JSON file?'
    for key, value in spec.items():
        if key != "model" and not _opens({key: value, "model": _EMPTY_MODEL}):
            return (
                f'tokenizers {tokenizers.__version__} cannot read its "{key}". Correct that part, '
                "or upgrade tokenizers if a newer version wrote the file."
            )
    return _model_fault(spec["model"])


def _opens(spec: Spec) -> bool:
    try:
        with native_failures("tokenizers refused it"):
            tokenizers.Tokenizer.from_str(json.dumps(spec))
    except ToklabError:
        return False
    return True


def _model_fault(model: dict[str, Any]) -> str:
    kind, vocab = model.get("type"), model.get("vocab")
    if kind is not None and kind not in _MODELS:
        return f"its model is of type {kind!r}, and not one of {', '.join(_MODELS)}."
    if not isinstance(vocab, dict | list):
        return f'its model has no "vocab". {_AGAIN}'
    if isinstance(vocab, dict) and isinstance(model.get("merges"), list):
        skip = len(str(model.get("continuing_subword_prefix") or ""))
        for number, merge in enumerate(model["merges"], 1):
            pair = merge.split(" ") if isinstance(merge, str) else merge
            if not isinstance(pair, list) or [type(part) for part in pair] != [str, str]:
                return f"merge {number:,} is {merge!r}, and not a pair of tokens. Correct it."
            for token in (*pair, pair[0] + pair[1][skip:]):
                if token not in vocab:
                    return (
                        f"merge {number:,} needs {token!r}, which is out of vocabulary. Remove "
                        "that merge, or add the token."
                    )
    unknown = model.get("unk_id")
    if isinstance(unknown, int) and unknown >= len(vocab):
        return f"its unk_id is {unknown:,}, and it has only {len(vocab):,} tokens. Correct that id."
    return f"its model lacks a setting, or has a value of the wrong kind. {_AGAIN}"
