"""The formats that toklab reads, and those among them that it writes."""

from toklab.tokenizer.formats.gguf.reader import GGUF
from toklab.tokenizer.formats.huggingface.reader import BYTE_PAIRS, TOKENIZER_JSON, WORD_PIECES
from toklab.tokenizer.formats.sentencepiece.reader import SENTENCEPIECE
from toklab.tokenizer.formats.tekken import TEKKEN
from toklab.tokenizer.formats.tiktoken.reader import NAMED_ENCODING, RANKS
from toklab.tokenizer.formats.tokenmonster.reader import TOKENMONSTER

# In a folder that holds several, the first wins. Wrappers of TokenMonster and tiktoken write a
# vocab.json beside their own file, and it is not their vocabulary.
FORMATS = [
    TOKENMONSTER,
    NAMED_ENCODING,
    TOKENIZER_JSON,
    TEKKEN,
    RANKS,
    SENTENCEPIECE,
    BYTE_PAIRS,
    WORD_PIECES,
    GGUF,
]
