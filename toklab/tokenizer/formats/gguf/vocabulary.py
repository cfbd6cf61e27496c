"""The tokens, types and roles in a GGUF header, as llama.cpp understands them."""

from collections.abc import Mapping
from typing import Any

from toklab.core.errors import ToklabError, notice
from toklab.tokenizer.formats.gguf.header import damaged
from toklab.tokenizer.settings import Settings

NORMAL, UNKNOWN, CONTROL, USER_DEFINED = 1, 2, 3, 4

ROLE_KEYS = {
    "bos_token": "bos",
    "eos_token": "eos",
    "unk_token": "unknown",
    "sep_token": "seperator",  # as GGUF spells it
    "pad_token": "padding",
    "cls_token": "cls",
    "mask_token": "mask",
    "eot_token": "eot",
    "eom_token": "eom",
}
_DEFAULT_IDS = {
    "llama": {"unknown": 0, "bos": 1, "eos": 2},
    "bert": {"padding": 0, "unknown": 100, "cls": 101, "seperator": 102, "mask": 103},
    "t5": {"padding": 0, "eos": 1, "unknown": 2},
}

# llama.cpp makes these control tokens, whatever type the file gives them.
ENDS_OF_TEXT = """
    <|eot_id|> <|im_end|> <|end|> <|return|> <|call|> <|flush|> <|calls|> <end_of_turn> </s>
    <|endoftext|> <|eom_id|> <EOT> _<EOT> [EOT] [EOS] <|end_of_text|> <end_of_utterance> <eos>
    <turn|> <|tool_response> <｜end▁of▁sentence｜> <|channel|> <|message|> <|start|> <|constrain|>
    <|eot|> [e~[ <|ifm|im_end|>
""".split()  # noqa: SIM905
# It does the same to one token of each row, unless the file names the id for that job.
_FILL_IN_THE_MIDDLE = {
    "fim_pre": "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|>",
    "fim_suf": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|>",
    "fim_mid": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|>",
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|>",
}


class Vocabulary:
    def __init__(self, header: Mapping[str, Any]) -> None:
        self._header = header
        self.model = self.option("model", "")
        listed = self.array("tokens", str)
        if not listed or self.model in ("none", "no_vocab"):
            kind = header.get("general.type") or header.get("general.architecture")
            raise ToklabError(
                f"This GGUF file{f' ({kind})' if kind else ''} has no vocabulary. A projector, an "
                "adapter or a later part of a split file has none: load the main model."
            )
        self.tokens = listed
        if "" in listed:
            self.tokens = [token or f"[EMPTY_{number}]" for number, token in enumerate(listed)]
        self.ids = dict(zip(self.tokens, range(len(listed)), strict=True))
        if len(self.ids) < len(listed):
            twice = next(t for number, t in enumerate(self.tokens) if self.ids[t] != number)
            raise damaged(f"it lists the token {twice!r} twice")
        self.special_tokens, self.added_tokens = self._matched_whole()
        self.roles = self._roles()

    def option(self, name: str, default: Any) -> Any:
        """The value of `tokenizer.ggml.NAME`, which must be of the same type as `default`."""
        value = self._header.get(f"tokenizer.ggml.{name}", default)
        if type(value) is not type(default):
            raise damaged(f"tokenizer.ggml.{name} has the wrong type")
        return value

    def array(self, name: str, item: Any) -> list[Any]:
        values = self.option(name, [])
        if values and not isinstance(values[0], item):
            raise damaged(f"tokenizer.ggml.{name} has the wrong type")
        return values

    def by_token(self, name: str, default: float) -> list[Any]:
        """An array of numbers with one for each token."""
        values = self.array(name, int | float) or [default] * len(self.tokens)
        if len(values) < len(self.tokens):
            raise damaged(
                f"it has {len(self.tokens):,} tokens and {len(values):,} values of {name}"
            )
        return values[: len(self.tokens)]

    def token_for(self, job: str) -> str | None:
        """The token that `tokenizer.ggml.JOB_token_id` names, or else the model's default."""
        default = _DEFAULT_IDS.get(self.model, {}).get(job, -1)
        for number in (self.option(f"{job}_token_id", -1), default):
            if 0 <= number < len(self.tokens):
                return self.tokens[number]
        return None

    def _matched_whole(self) -> tuple[dict[str, int], dict[str, int]]:
        """The special tokens and the ordinary added ones, which are cut out of a text first."""
        types = {
            self.tokens[number]: kind
            for number, kind in enumerate(self.by_token("token_type", NORMAL))
            if kind in (UNKNOWN, CONTROL, USER_DEFINED)
        }
        controls = [token for token in ENDS_OF_TEXT if token in self.ids]
        if self.option("pre", "") == "flint":
            controls += [token for token in ("<|user|>", "<|observation|>") if token in self.ids]
        for job, tokens in _FILL_IN_THE_MIDDLE.items():
            if self.token_for(job) is None:
                controls += [token for token in tokens.split() if token in self.ids][:1]
        types |= dict.fromkeys(controls, CONTROL)
        # In Gemma 4 and Beam, which these tokens mark, </s> is an HTML tag.
        if "<|tool_response>" in self.ids or '<rfl:parameter name="' in self.ids:
            types.pop("</s>", None)
        for token in filter(types.__contains__, map(self.token_for, ROLE_KEYS.values())):
            types[str(token)] = CONTROL
        ordered = sorted(types, key=self.ids.__getitem__)
        special = {token: self.ids[token] for token in ordered if types[token] != USER_DEFINED}
        # A run of ▁ stands for spaces, which only the model sees spelt that way.
        added = {t: self.ids[t] for t in ordered if t not in special and t.strip("▁")}
        return special, added

    def _roles(self) -> dict[str, str]:
        roles = {}
        for role, job in ROLE_KEYS.items():
            token = self.token_for(job)
            if token in self.special_tokens:
                roles[role] = token
            elif token is not None and f"tokenizer.ggml.{job}_token_id" in self._header:
                notice(
                    f"The GGUF file names {token!r} as its {role}, but types it as ordinary text, "
                    "so llama.cpp does not match it whole. The role was left vacant."
                )
        return roles

    def stripping(self) -> tuple[frozenset[str], frozenset[str]]:
        """The tokens that swallow the whitespace before them, and those that do so after them.

        GGUF has no field for this, so llama.cpp goes by the model's name.
        """
        name = str(self._header.get("general.name", "")).lower()
        architecture = self._header.get("general.architecture")
        whole = frozenset([*self.special_tokens, *self.added_tokens])
        pre = self.option("pre", "")
        if pre in ("jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert") or architecture in (
            "nomic-bert-moe",
            "jina-bert-v3",
        ):
            return whole & {"<mask>"}, frozenset()
        if "phi-3" in name or "phi3" in name:
            return frozenset(), whole - {"<unk>", "<s>", "<|endoftext|>"}
        if "modern-bert" in name:
            return whole & {"[MASK]"}, frozenset()
        return frozenset(), frozenset()

    def frame(self, adds_bos: bool, adds_eos: bool = False) -> tuple[str | None, str | None]:
        """The BOS and EOS around a text. The arguments hold where the file is silent."""
        return (
            self.roles.get("bos_token") if self.option("add_bos_token", adds_bos) else None,
            self.roles.get("eos_token") if self.option("add_eos_token", adds_eos) else None,
        )

    def settings(self) -> Settings:
        prefix = "tokenizer.chat_template"
        templates = {
            key.removeprefix(prefix).removeprefix(".") or "default": value
            for key, value in self._header.items()
            if (key == prefix or key.startswith(f"{prefix}.")) and isinstance(value, str)
        }
        length = self._header.get(f"{self._header.get('general.architecture')}.context_length")
        return Settings(
            roles=self.roles,
            chat_templates=templates,
            model_max_length=length if type(length) is int and length > 0 else None,
        )
