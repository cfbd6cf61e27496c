"""Convert a whole model to GGUF: the weights by llama.cpp's converter, the vocabulary by toklab.

Left to itself, the converter knows a pre-tokenizer by a hash of ids, so it refuses an edited
vocabulary. It also gives flat scores to a SentencePiece vocabulary that has no `.model` file, and
hides added tokens that are spelt like special ones. It is run in a child process with those steps
replaced, and its source is not touched.
"""

import importlib
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from toklab.core.errors import ToklabError
from toklab.core.files import new_file
from toklab.core.processes import run_in_subprocess
from toklab.tokenizer.formats.gguf.reader import GGUF
from toklab.tokenizer.formats.gguf.writer import add_values, header_values
from toklab.tokenizer.formats.sentencepiece.engine import CONTROL, UNUSED, USER_DEFINED
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.saving.export import refusing
from toklab.tokenizer.saving.reopening import check_reopened
from toklab.tokenizer.saving.save import Saved, announce

_CONVERTER = "convert_hf_to_gguf"
_TOKENS, _TYPES, _SCORES = (f"tokenizer.ggml.{key}" for key in ("tokens", "token_type", "scores"))
# The converter knows better than a folder's files how some families start a text and end a turn.
_BY_FAMILY = [f"tokenizer.ggml.{key}" for key in ("add_bos_token", "eos_token_id", "eot_token_id")]
_OF_ONE_KIND = ("merges", "scores", "add_space_prefix", "metaspace.prepend_scheme")


def model_folder(parts: Parts) -> Path | None:
    """The folder that the tokenizer came from, if a model's weights lie there."""
    folder = parts.origin.model_folder
    patterns = ("*.safetensors", "pytorch_model*.bin")
    return folder if folder and any(any(folder.glob(each)) for each in patterns) else None


def convert_model(parts: Parts, file: Path, llama_cpp: Path, *, overwrite: bool = False) -> Saved:
    """Write the tokenizer and the model beside it as one file. `llama_cpp` is a clone's folder."""
    if not (llama_cpp / f"{_CONVERTER}.py").is_file():
        raise ToklabError(f"{llama_cpp} has no {_CONVERTER}.py. Name a clone of llama.cpp.")
    folder = model_folder(parts)
    if folder is None:
        raise ToklabError(
            f"No weights lie beside {parts.origin.name}. Give the folder of a whole model."
        )
    with refusing(parts, "gguf"):
        values, written = header_values(parts)
    is_unedited = parts.origin.folder is not None
    with new_file(file, overwrite=overwrite) as stream:
        draft = Path(stream.name)
        arguments = (llama_cpp.absolute(), folder, draft, values, _BY_FAMILY if is_unedited else ())
        run_in_subprocess(_convert, arguments, what="llama.cpp's converter")
        with refusing(parts, "gguf"):
            findings = check_reopened(parts.engine, GGUF, draft, written)
    announce(findings)
    return Saved(file, tuple(findings))


def _convert(
    llama_cpp: Path, folder: Path, file: Path, values: dict[str, Any], kept: Sequence[str]
) -> None:
    """In the child process. For the keys in `kept`, the converter's own values stand."""
    logging.basicConfig(level=logging.ERROR)  # it would list every tensor
    sys.path.insert(0, str(llama_cpp))
    sys.dont_write_bytecode = True
    sys.argv = [_CONVERTER, str(folder), "--outfile", str(file)]
    try:
        converter = importlib.import_module(_CONVERTER)
        _replace_steps(converter, values, kept)
        converter.main()
    except ToklabError:
        raise
    except ImportError as error:
        raise ToklabError(f"llama.cpp's converter needs {error.name}. Install it.") from error
    except SystemExit as error:
        raise ToklabError("llama.cpp's converter stopped, for the reason above.") from error
    except Exception as error:
        raise ToklabError(f"llama.cpp's converter failed on {folder}: {error!r}.") from error


def _replace_steps(converter: Any, values: dict[str, Any], kept: Sequence[str]) -> None:
    from transformers import dynamic_module_utils

    def refuse_code(*_: Any, **__: Any) -> NoReturn:
        raise ToklabError(
            "For this model the converter runs code from its folder. toklab does not."
        )

    writer_class = converter.gguf.GGUFWriter
    write_header = writer_class.write_header_to_file

    def write_with_vocabulary(writer: Any, *arguments: Any, **options: Any) -> None:
        theirs = {key: stored.value for key, stored in writer.kv_data[0].items()}
        for key in _OF_ONE_KIND:
            writer.kv_data[0].pop(f"tokenizer.ggml.{key}", None)
        add_values(writer, _fitted(values, theirs) | {k: theirs[k] for k in kept if k in theirs})
        write_header(writer, *arguments, **options)

    dynamic_module_utils.get_class_in_module = refuse_code
    writer_class.write_header_to_file = write_with_vocabulary
    for model_class in converter.ModelBase.__subclasses__():
        model_class.get_vocab_base_pre = lambda *_: values.get("tokenizer.ggml.pre", "default")


def _fitted(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """Our keys, with a token for each row of the model."""
    size, rows = len(ours[_TOKENS]), len(theirs.get(_TOKENS, ()))
    if size > rows:
        raise ToklabError(
            f"The tokenizer has {size:,} ids and the model {rows:,} rows. Resize the model first."
        )
    # The converter has llama.cpp print some special tokens, such as those around a tool call.
    types = [
        USER_DEFINED if (kind, their_kind) == (CONTROL, USER_DEFINED) else kind
        for kind, their_kind in zip(ours[_TYPES], theirs[_TYPES], strict=False)
    ]
    fitted = {
        _TOKENS: ours[_TOKENS] + [f"[PAD{number}]" for number in range(size, rows)],
        _TYPES: types + [UNUSED] * (rows - size),
    }
    if _SCORES in ours:
        fitted[_SCORES] = ours[_SCORES] + [-10_000.0] * (rows - size)
    return ours | fitted
