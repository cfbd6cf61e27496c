"""`toklab encode`"""

from toklab.cli.options import common as options
from toklab.cli.options import text as text_options
from toklab.cli.output import write


def command(
    text: text_options.Text = None,
    tokenizer: options.Sources = None,
    file: text_options.File = None,
    special: text_options.Special = "parse",
    lab: options.LabFile = None,
    pattern: options.Pattern = None,
) -> None:
    """Print the ids of a text as a JSON list, which `decode` reads. No BOS or EOS is added."""
    given = options.typed_or_read(text, file, "text", 'toklab encode -t gpt2 "Hello, world"')
    write(str(options.chosen_one(tokenizer, lab, pattern).encode(given, special=special)))
