"""Read a rank file, or a folder that names one of OpenAI's encodings."""

from toklab.core.errors import ToklabError, notice
from toklab.core.files import read_json
from toklab.core.messages import Option
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.formats.configuring import configured
from toklab.tokenizer.formats.format import Format, Opened, Source, Writer
from toklab.tokenizer.formats.tiktoken import files
from toklab.tokenizer.formats.tiktoken.engine import RankEngine
from toklab.tokenizer.formats.tiktoken.known import KnownRanks, recognise
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS, resolve_pattern
from toklab.tokenizer.formats.tiktoken.writer import write
from toklab.tokenizer.settings import Settings

_FISH_HINT = ' Its special tokens are Fish Speech\'s, whose pattern is "fish".'


def _read_ranks(source: Source) -> Opened:
    file, folder = source.file, source.config.folder
    ranks = files.read_ranks(file)
    stored = files.stored_details(folder) if folder else {}
    special = files.stored_special_tokens(folder) if folder else {}
    if folder and stored and file.name == files.RANKS:
        files.check_complete(folder, stored, len(ranks))
    given = source.pattern or stored.get("pattern")
    # Fish Speech uses Qwen's ranks with a pattern and special tokens of its own.
    known = None if special or stored else recognise(ranks, source.config)
    if known and not given:
        return _as_published(ranks, known, source.config)

    hint = _FISH_HINT if "<|semantic:0|>" in special else ""
    pattern = resolve_pattern(given, file.name, hint)
    if known and pattern not in (PATTERNS[known.pattern], PATTERNS["fish"]):
        notice(
            f"{file.name} holds the ranks of {known.name}, which splits text by another pattern "
            "than the one given. For that model's ids, leave out ",
            Option("pattern", python="pattern="),
            ".",
        )
    engine = RankEngine(ranks, pattern).with_placed(special, special=True)
    engine = engine.with_placed(stored.get("added_tokens", {}), special=False)
    return configured(engine, source.config)


def _as_published(ranks: dict[bytes, int], known: KnownRanks, config: Config) -> Opened:
    renamed = config.added_tokens()
    special = {
        text: token_id
        for token_id, text in enumerate(known.special_tokens(), len(ranks))
        if renamed.get(token_id, text) == text
        and (token_id in renamed or text not in renamed.values())
    }
    engine = RankEngine(ranks, PATTERNS[known.pattern]).with_placed(special, special=True)
    roles = {role: text for role, text in known.roles.items() if text in special}
    return configured(engine, config, Settings(roles=roles), adds_bos=known.adds_bos)


def _read_named_encoding(source: Source) -> Opened:
    from toklab.tokenizer.formats.tiktoken import openai

    stored = read_json(source.file)
    if not isinstance(stored, dict) or "encoding_name" not in stored:
        raise ToklabError(
            f'{source.file.name} names no encoding. It needs the key "encoding_name".'
        )
    engine = openai.named_engine(str(stored["encoding_name"]))
    return configured(engine, source.config, openai.usual_settings(engine))


RANKS = Format(
    filenames=[files.RANKS, "tiktoken.model"],
    suffixes=[".tiktoken"],
    sniff=files.looks_like_ranks,
    companions=[files.SPECIALS, files.PATTERN],
    is_preferred=files.is_current,
    read=_read_ranks,
    writer=Writer(name="tiktoken", write=write, filename=files.RANKS, stands_alone=False),
)
NAMED_ENCODING = Format(filenames=["tiktoken_encoding.json"], read=_read_named_encoding)
