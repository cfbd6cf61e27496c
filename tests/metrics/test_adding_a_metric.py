"""A metric that is declared in one module, with a counter of its own, needs no other edit."""

import json
import subprocess
import sys

import pytest

from tests.counting.pipelines import awkward, small
from tests.metrics.toy_subject import LONG_SHARE
from tests.support.resources import ROOT
from toklab.metrics.declarations import Metric

# The columns are fixed when the result class is first imported, so this needs a new process.
SCRIPT = """
import json, sys
from tests.metrics import toy_subject
from toklab.metrics.columns import METRICS

toy = getattr(toy_subject, sys.argv[1])
METRICS[toy.name] = toy

import toklab
from tests.counting.tuned import compare, engines, fast

runs = []
for engine in ("auto", "reference"):
    tuning = fast(batch_documents=50, batch_characters=1000, chunk_characters=100)
    result = compare(sys.argv[2], json.loads(sys.argv[3]), tuning, engine=engine)
    assert toklab.load_result(result.to_json()).summary[toy.name].equals(result.summary[toy.name])
    assert toy.name in result.summary and toy.label in result.to_html()
    runs.append({"engine": engines(result)[0], **vars(result.rows()[0])})
print(json.dumps(runs))
"""
TEXTS = [*awkward(200), "the cat " * 300]


def compared_with(toy, folder):
    small("gpt2").save(folder / "tok")
    command = [sys.executable, "-c", SCRIPT, toy, folder / "tok/tokenizer.json", json.dumps(TEXTS)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_a_local_counter_runs_on_both_engines_and_gets_its_interval(tmp_path):
    fast, reference = compared_with("LONG_SHARE", tmp_path)
    assert (fast.pop("engine"), reference.pop("engine")) == ("compiled", "reference")
    assert fast == reference
    tokens = [token for text in TEXTS for token in small("gpt2").tokenize(text, special="text")]
    assert fast["long_share"] == sum(t.end - t.start > 3 for t in tokens) / len(tokens)
    assert fast["long_share_low"] < fast["long_share"] < fast["long_share_high"]


@pytest.mark.slow
def test_a_counter_that_is_not_local_sees_whole_documents(tmp_path):
    expected = sum(len(set(small("gpt2").encode(text, special="text"))) for text in TEXTS)
    for run in compared_with("DISTINCT_IDS", tmp_path):
        assert (run["engine"], run["distinct_ids"]) == ("reference", expected)


@pytest.mark.parametrize("change", [{"numerator": None}, {"formula": len}, {"reads_uses": True}])
def test_a_declaration_that_cannot_be_computed_is_refused(change):
    with pytest.raises(ValueError, match="long_share"):
        Metric(**vars(LONG_SHARE) | change)
