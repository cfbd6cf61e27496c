"""Read and write a SentencePiece model."""

from pathlib import Path

from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.formats.configuring import configured
from toklab.tokenizer.formats.format import Format, Opened, Source, Writer, Written
from toklab.tokenizer.formats.huggingface import legacy
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.settings import Settings


def _read(source: Source) -> Opened:
    from toklab.tokenizer.formats.sentencepiece.engine import SentencePieceEngine

    file, config = source.file, source.config
    if legacy.wraps_sentencepiece(file, config):
        if not (file.parent / "tokenizer.json").exists():
            return configured(legacy.through_transformers(file.parent, [file.name]), config)
        config = Config()  # it was asked for by name, so the library's own ids are meant
    engine = SentencePieceEngine(file.read_bytes()).with_renamed(config.added_tokens())
    return configured(engine, config, Settings(roles=engine.roles))


def _write(parts: Parts, file: Path) -> Written:
    from toklab.tokenizer.formats.sentencepiece.writer import write

    return write(parts, file)


SENTENCEPIECE = Format(
    filenames=[
        "tokenizer.model",
        "spiece.model",
        "sentencepiece.bpe.model",
        "spm.model",
        "sentencepiece.model",
    ],
    suffixes=[".model", ".spm"],
    read=_read,
    writer=Writer(name="sentencepiece", write=_write, filename="tokenizer.model"),
)
