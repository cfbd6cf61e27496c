"""The library's messages name arguments and flags. In the app, they name the controls."""

import re

_CONTROLS = {
    "text_column (--text-column)": "“Text column”",
    "group_column (--group-column)": "“Group column”",
    "encoding (--encoding)": "“Encoding”",
    "skip_bad_rows=True (--skip-bad-rows)": "“Skip bad rows”",
    "skip_bad_rows (--skip-bad-rows)": "“Skip bad rows”",
    "parallel (--parallel)": "“The groups are translations”",
    'read its lines with format="text" (--corpus-format text)': "upload it as a .txt file",
    "name the file's format (--corpus-format)": "give the file the extension of its format",
    " Choose another with reference= (--reference).": "",
    "pattern= (--pattern)": "the pattern",
    "min_frequency (--min-frequency)": "“Minimum frequency”",
    "vocab_size is": "The vocabulary size is",
    "add_tokens (toklab add-tokens)": "“Add tokens”",
    "toklab.extend": "“Extend”",
    "overwrite=True (--overwrite)": "“Replace existing files”",
    "create_pr=True (--create-pr)": "“Pull request”",
    "create_pr (--create-pr)": "“Pull request”",
}
_PHRASE = re.compile("|".join(map(re.escape, _CONTROLS)))


def on_screen(message: str) -> str:
    return _PHRASE.sub(lambda found: _CONTROLS[found[0]], message)
