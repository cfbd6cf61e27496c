import io
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import toklab
from tests.counting.pipelines import awkward, small
from tests.counting.tuned import compare, fast
from toklab.counting.job import Tuning

CORPUS = {"en": awkward(150, seed=3), "de": awkward(150, seed=4)}


def figures(result):
    examples = [(each.group, each.position, each.text, each.tokens) for each in result.examples]
    return result.summary_rows, result.group_rows, result.differences, examples


def pair():
    return [small("gpt2"), small("bert")]


def test_tables_keep_input_order_and_json_reopens():
    result = toklab.compare(pair(), CORPUS)
    assert isinstance(result.by_group.index, pd.RangeIndex)
    assert result.by_group[["tokenizer", "group"]].to_numpy().tolist() == [
        ["gpt2", "en"],
        ["gpt2", "de"],
        ["bert", "en"],
        ["bert", "de"],
    ]
    stored = json.loads(result.to_json())
    assert [row["tokens"] for row in stored["summary"]] == list(result.summary.tokens)
    assert len(stored["by_group"]) == 4
    assert toklab.load_result(result.to_json(quote=True)) == result


def test_nothing_depends_on_format_batching_or_threads(tmp_path):
    corpus = {name: [f"x{t}x".replace("\0", "") for t in texts] for name, texts in CORPUS.items()}
    expected = toklab.compare(pair(), corpus, parallel=True, workers=1)
    mixed = [(name, corpus[name][line]) for line in range(150) for name in corpus]
    frame = pd.DataFrame(mixed, columns=["lang", "text"])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    tuning = fast(batch_documents=37)
    for source in (frame, tmp_path / "a.parquet", tmp_path / "a.jsonl"):
        result = compare(pair(), source, tuning, group_column="lang", parallel=True, workers=3)
        assert figures(result) == figures(expected)
        assert result.signature.corpus.hash == expected.signature.corpus.hash


def test_batching_leaves_the_intervals_of_a_long_group_alone():
    texts = ["a " * (n % 7) + "b" * (n % 11) for n in range(9000)]
    expected = toklab.compare("bytes", texts)
    assert compare("bytes", texts, Tuning(batch_documents=2500)) == expected


def test_the_corpus_hash_follows_text_and_order():
    corpora = (["a", "b"], ["b", "a"], ["ab"], ["a", "b", ""], {"x": ["a"], "y": ["b"]})
    assert len({toklab.compare("bytes", each).signature.corpus.hash for each in corpora}) == 5


def test_the_signature_records_the_options():
    result = toklab.compare(small("gpt2"), ["<s>"], words="whitespace", special="text", seed=7)
    assert result.rows()[0].tokens == toklab.compare(small("gpt2"), ["<s>"]).rows()[0].tokens == 3
    assert toklab.compare(small("gpt2"), ["<s>"], special="parse").rows()[0].tokens == 1
    for part in ("words:whitespace", "special:text", "seed:7", "(reference)", toklab.__version__):
        assert part in str(result.signature)


def test_the_most_different_documents():
    result = toklab.compare(pair(), CORPUS)
    a, b = pair()
    gaps = [abs(len(a.encode(t)) - len(b.encode(t))) for texts in CORPUS.values() for t in texts]
    found = result.most_different("gpt2", "bert")
    assert [abs(e.tokens["gpt2"] - e.tokens["bert"]) for e in found] == sorted(gaps)[::-1][:10]
    assert all(CORPUS[e.group][e.position] == e.text for e in found)


def test_failures_leave_the_other_results(tmp_path):
    tuning = Tuning(uncut_bytes=100_000)
    texts = ["a b", "word " * 210_000]
    result = compare([small("spanning"), tmp_path / "absent.json", "bytes"], texts, tuning)
    assert [(row.tokenizer, row.tokens, row.words) for row in result.rows()] == [
        ("bytes", 1_050_003, 210_002)
    ]
    assert len(result.failures) == 2
    assert "smaller documents" in result.failures[1].message
    with pytest.raises(toklab.ToklabError, match="smaller documents"):
        compare(small("spanning"), texts, tuning)


def test_lone_surrogates_are_replaced():
    with pytest.warns(toklab.ToklabWarning, match="surrogate"):
        assert toklab.compare("bytes", ["a\ud83db"]).rows()[0].tokens == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"words": "white"}, "Did you mean 'whitespace'"),
        ({"engine": "turbo"}, "auto, reference"),
        ({"special": "raw"}, "not a policy"),
        ({"seed": "x"}, "whole number"),
        ({"workers": 0}, "1 or more"),
        ({"reference": "en"}, "parallel=True"),
        ({"reference": "xx", "parallel": True}, "Choose from: en, de"),
        ({"paralel": True}, "Did you mean 'parallel'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.compare("bytes", CORPUS, **options)


def test_the_reference_may_be_a_language_code():
    result = toklab.compare("bytes", toklab.udhr(["en", "th"]), reference="th")
    assert (result.signature.reference, result.rows("Thai")[0].premium) == ("Thai", 1)


def test_progress_reaches_the_total_and_can_cancel(tmp_path):
    path, seen = tmp_path / "a.txt", []
    path.write_text("some words\n" * 20_000)
    toklab.compare("bytes", path, progress=lambda *state: seen.append(state))
    assert (seen[0], seen[-1]) == ((0, 220_000), (220_000, 220_000))
    assert seen == sorted(seen)
    assert len(set(seen)) > 3

    def cancel(done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        toklab.compare("bytes", path, progress=cancel)
    for thread in threading.enumerate():
        if thread.name.startswith("toklab-count"):
            thread.join(60)
            assert not thread.is_alive()


def test_threads_can_compare_at_once():
    corpora = [awkward(200, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda texts: compare(pair(), texts), corpora))
    assert together == [compare(pair(), texts) for texts in corpora]


def test_the_command_prints_a_table_json_and_csv(cli, tmp_path):
    (tmp_path / "en.txt").write_text("one two\nthree\n")
    (tmp_path / "fr.txt").write_text("un deux\ntrois et\n")
    base = ("compare", "-t", "bytes", tmp_path, "--parallel")
    assert "3.857" in cli(*base).out
    assert json.loads(cli(*base, "--json").out)["summary"][0]["tokens"] == 27
    assert list(pd.read_csv(io.StringIO(cli(*base, "--csv").out)).tokens) == [27]
    by_group = pd.read_csv(io.StringIO(cli(*base, "--csv", "--by-group").out))
    assert list(by_group.premium) == [1, 1.25]
    failed = cli(*base, "-t", tmp_path / "absent.json", "--csv")
    assert (failed.code, "bytes" in failed.out, "absent.json" in failed.err) == (1, True, True)


def test_the_command_imports_no_heavy_library():
    code = (
        "import sys, toklab.cli\n"
        "try: toklab.cli.main(['compare', '-t', 'bytes', '-l', 'en,fr'])\n"
        "finally: print({'pandas', 'transformers', 'gradio', 'numba', 'plotly'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_leaves_no_output_or_traceback():
    # A test run in the background hands down an ignored SIGINT; a terminal does not.
    code = (
        "import runpy, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "runpy.run_module('toklab', run_name='__main__')"
    )
    command = [sys.executable, "-c", code, "compare", "-t", "bytes", "-", "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "--engine", "reference"], **pipes) as process:
        process.stdin.write(b"some words to count\n" * 170_000)  # returns once it is reading
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (130, b"")
    assert b"Traceback" not in err
