"""Files of the original tokenizer that other programs need, carried into a save or made anew."""

from contextlib import suppress
from pathlib import Path

from toklab.core.errors import ToklabError, native_failures
from toklab.core.files import read_bytes
from toklab.core.findings import Finding
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.format import Limit, Written
from toklab.tokenizer.formats.sentencepiece.reader import SENTENCEPIECE
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.saving.reopening import check_reopened
from toklab.tokenizer.splitting.added_tokens import marker_pattern

_USUAL_NAME = "tokenizer.model"
_SHIFTED_NAME = "sentencepiece.bpe.model"  # its readers add one to every id
_WHISPER_SPELLINGS = "normalizer.json"


def write_side_files(parts: Parts, folder: Path) -> list[Finding]:
    """llama.cpp's converter reads a SentencePiece vocabulary from its `.model` file."""
    engine, source = parts.engine, parts.origin.model_folder
    originals = {
        name: read_bytes(source / name)
        for name in (*SENTENCEPIECE.filenames, _WHISPER_SPELLINGS)
        if source and (source / name).is_file()
    }
    if spellings := originals.pop(_WHISPER_SPELLINGS, None):
        (folder / _WHISPER_SPELLINGS).write_bytes(spellings)
    if engine.notation is None or engine.notation.space != "▁":
        return []  # Llama 3 has a rank file of the same name
    if engine.sentencepiece_model and engine.sentencepiece_model not in originals.values():
        originals[_USUAL_NAME] = engine.sentencepiece_model
    current = [name for name, model in originals.items() if _has_same_pieces(model, engine)]
    for name in current:
        (folder / name).write_bytes(originals[name])

    if current or _SHIFTED_NAME in originals:
        return []
    if (
        originals
        or parts.origin.was_sentencepiece
        or (parts.origin.grown and _is_like_llama(engine))
    ):
        return _write_edited_model(parts, folder / next(iter(originals), _USUAL_NAME))
    return []


def _is_like_llama(engine: Engine) -> bool:
    """Whether it is SentencePiece BPE with a space before the text, though no file says so."""
    if engine.skeleton is None or engine.model != "BPE" or not engine.skeleton.model.byte_fallback:
        return False
    return b"".join(map(engine.piece, engine.encode("a"))) == b" a"


def _write_edited_model(parts: Parts, file: Path) -> list[Finding]:
    from toklab.tokenizer.formats.sentencepiece.writer import write

    # The converter takes added tokens from tokenizer_config.json, and matches them itself.
    added = marker_pattern(frozenset(parts.engine.added_tokens))
    try:
        limits = [*write(parts, file).limits, Limit("", lambda text: bool(added.search(text)))]
        check_reopened(parts.engine, SENTENCEPIECE, file, Written(limits))
    except ToklabError as error:
        file.unlink(missing_ok=True)
        return [
            Finding(
                "no-sentencepiece-model",
                "warning",
                f"{file.name} was left out, because {str(error).rstrip('.')}. Without it, "
                "llama.cpp's own converter gives this tokenizer wrong ids.",
                remedy="Make a GGUF file with `toklab convert`, which checks its ids.",
            )
        ]
    return []


def _has_same_pieces(model: bytes, engine: Engine) -> bool:
    """Whether a SentencePiece model is still the engine's, added tokens aside."""
    from sentencepiece import SentencePieceProcessor

    if model == engine.sentencepiece_model:
        return True
    with suppress(ToklabError), native_failures("Not a SentencePiece model"):
        processor = SentencePieceProcessor(model_proto=model)
        pieces = processor.id_to_piece(list(range(len(processor))))
        added = {*engine.special_ids, *engine.added_tokens.values()}
        spellings = {i: engine.spelling(i) for i in engine.ids if i not in added}
        # XLM-R and its kin shift every id by one, to make room for their own special tokens.
        return any(
            spellings == {i: piece for i, piece in enumerate(pieces, shift) if i not in added}
            for shift in (0, 1)
        )
    return False
