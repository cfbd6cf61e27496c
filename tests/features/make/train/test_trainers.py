import os
import random
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest
from tokenizers import pre_tokenizers, trainers

import toklab
from toklab.core.errors import capture_notices, notice
from toklab.features.make.train.trainers import count_by_library, counted_words


def test_the_library_still_shows_its_word_counts():
    assert count_by_library(["a b a", "c a"], pre_tokenizers.Whitespace()) == {
        "a": 3,
        "b": 1,
        "c": 1,
    }


def test_a_notice_of_the_corpus_reaches_the_caller_from_the_trainers_threads():
    def texts():
        yield "a a"
        notice("A row was skipped.")

    with capture_notices() as notices:
        count_by_library(texts(), pre_tokenizers.Whitespace())
    assert notices == ["A row was skipped."]


def test_a_trainer_without_them_is_a_clear_error():
    with pytest.raises(toklab.ToklabError, match="no longer shows the word counts"):
        counted_words(trainers.BpeTrainer())


# The progress of a real training cannot be seen from outside, so the program says when the
# trainer has been given the last of the text.
ANNOUNCING = """
import signal, sys
from toklab.cli import main
from toklab.core.errors import capture_notices, notice
from toklab.features.make.train import trainers

def announcing(counts, written_out=trainers._written_out):
    yield from written_out(counts)
    print("training", flush=True)

trainers._written_out = announcing
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["train", "-", "--model", "wordpiece", "--vocab-size", "2M", "-o", sys.argv[1]])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_the_librarys_trainer_from_a_pipe_and_leaves_nothing(tmp_path):
    chance = random.Random(0)
    words = ("".join(chance.choices("abcdefgh", k=40)) for _ in range(100_000))
    command = [sys.executable, "-c", ANNOUNCING, tmp_path / "out"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=environment, text=True) as process:
        try:
            process.stdin.write("\n".join(words))
            process.stdin.close()
            assert process.stdout.readline() == "training\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=20) == 130
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []
