"""Names of the outside things that tests use."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ["TOKLAB_TEST_DATA"]).resolve() if os.getenv("TOKLAB_TEST_DATA") else None
ROOT = Path(__file__).parents[2]

GPT2 = "openai-community/gpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
XLMR = "FacebookAI/xlm-roberta-base"
MBERT = "google-bert/bert-base-multilingual-cased"
BERT = "google-bert/bert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
T5 = "google-t5/t5-small"
WHISPER = "openai/whisper-tiny"


def unavailable(reason):
    """Skip in a plain clone; fail where the full test set-up was promised."""
    if DATA is not None:
        pytest.fail(reason)
    pytest.skip(reason)
