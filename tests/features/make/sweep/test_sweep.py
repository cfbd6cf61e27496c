import io
import json

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import toklab
from tests.support.small import small
from toklab.features.make.sweep.ranking import Model, ranked
from toklab.features.make.sweep.result import SweepRow
from toklab.features.make.sweep.typed import parse_mixes, parse_sizes
from toklab.tokenizer.internals import engine_of


def halves(*languages):
    corpus = list(toklab.udhr(languages))
    return [
        {name: [d.text for d in corpus if d.group == name][part] for name in languages}
        for part in (slice(22), slice(22, None))
    ]


LEARN, HELD = halves("English", "Russian")


@pytest.fixture(scope="module")
def result():
    return toklab.sweep(
        LEARN,
        models=["bpe", "unigram", "wordlevel"],
        sizes=[400, 550],
        mixes=["natural", {"Russian": 4}, "parity"],
        against={"<b>small</b>": small("BPE")},
        held_out=toklab.read_corpus(HELD, parallel=True),
        width=256,
        layers=4,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bpe natural 400", {"model": "bpe"}),
        ("bpe Russian ×4 400", {"model": "bpe", "weights": {"Russian": 4}}),
        ("bpe parity 400", {"model": "bpe", "objective": "parity"}),
        ("unigram natural 400", {"model": "unigram", "byte_fallback": True}),
    ],
)
def test_a_candidate_is_what_train_gives(result, name, options):
    [candidate] = [tok for tok in result.candidates if tok.name == name]
    trained = toklab.train(LEARN, vocab_size=400, pattern="o200k", **options)
    assert engine_of(candidate).fingerprint == engine_of(trained).fingerprint


def test_the_figures_are_those_of_encoding_the_held_out_text(result):
    by_name = {tok.name: tok for tok in result.candidates} | {"<b>small</b>": small("BPE")}
    assert result.summary.tokenizer.tolist() == list(by_name)
    for row in result.by_group.itertuples():
        assert row.tokens == sum(len(by_name[row.tokenizer].encode(t)) for t in HELD[row.group])
    assert (result.summary.parameters == result.summary.vocab_size * 256).all()


def test_the_fewest_tokens_do_not_win_by_losing_text(result):
    summary = result.summary
    fewest = summary.loc[summary.tokens.idxmin()]
    assert (fewest.design.split()[0], fewest.lossy, fewest.pareto) == ("wordlevel", True, False)
    assert result.tokenizer.name == result.recommended == summary.tokenizer[0]
    assert not summary.lossy[0]
    assert result.recommended in result.reason


def test_with_only_lossy_candidates_there_is_no_recommendation():
    result = toklab.sweep(LEARN, models="wordlevel", sizes=[50], against=[])
    assert (result.recommended, len(result.candidates)) == (None, 1)
    assert "No recommendation" in result.to_html()
    with pytest.raises(toklab.ToklabError, match="each loses over 1%"):
        result.tokenizer  # noqa: B018


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9), st.booleans()), min_size=1))
def test_the_front_and_the_recommendation_against_their_definitions(points):
    rows = [
        SweepRow(str(n), "d", size, size * 2, tokens, 1.0, None, 0.0, None, lossy, False)
        for n, (size, tokens, lossy) in enumerate(points)
    ]
    order = ranked(rows, Model(width=2, layers=1))
    sound = {(size, tokens) for size, tokens, lossy in points if not lossy}
    front = {a for a in sound if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in sound)}
    assert {(row.vocab_size, row.tokens) for row in order if row.pareto} == front
    if sound:
        assert order[0].pareto
        least = min(tokens * (48 + 2 * size) for size, tokens in sound)
        assert order[0].tokens * (48 + 2 * order[0].vocab_size) <= 1.01 * least


def test_a_narrow_model_gets_a_smaller_vocabulary():
    def size(width):
        options = {"models": "bpe", "sizes": [300, 500, 900], "against": [], "layers": 1}
        return toklab.sweep(LEARN, held_out=HELD, width=width, **options).tokenizer.vocab_size

    assert size(8) < size(4096) == 900


def test_the_json_reopens_and_names_stay_text(result):
    reopened = toklab.load_result(result.to_json())
    assert reopened == result
    assert "<b>small" not in reopened.to_html()
    sound = (row for row in result.summary_rows if row.design and not row.lossy)
    assert all(f"<title>{row.tokenizer}: " in reopened.to_html() for row in sound)
    with pytest.raises(toklab.ToklabError, match="not the tokenizers"):
        reopened.candidates  # noqa: B018


def test_the_plot_draws_the_front_and_hides_what_loses_text(result):
    traces = {trace.name: trace for trace in result.plot().data}
    front = result.summary[result.summary.pareto].sort_values("vocab_size")
    assert list(traces["Pareto front"].y) == front.bytes_per_token.tolist()
    assert traces["Loses text"].visible == "legendonly"
    assert "&lt;b&gt;small" in traces["Existing"].hovertext[0]


def test_a_vocabulary_with_unused_ids_has_the_size_that_compare_gives():
    gapped = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "a": 9}, "?"))
    found = toklab.sweep(LEARN, models="bpe", sizes=[300], against=[gapped], width=8)
    [signed] = toklab.compare(gapped, ["a"]).signature.tokenizers
    assert found.summary_rows[-1].vocab_size == signed.vocabulary == 10


def test_sizes_that_cannot_be_had_are_noted():
    result = toklab.sweep(LEARN, models="bpe", sizes=[100, 5000, 9000], against=[])
    assert len(result.candidates) == 1
    assert "needs at least 266" in result.notes[0]
    assert f"no more than {result.tokenizer.vocab_size:,}" in result.notes[1]
    with pytest.raises(toklab.ToklabError, match="No candidate can be trained"):
        toklab.sweep(LEARN, sizes=[100], against=[])


def test_the_corpus_is_read_as_often_for_many_candidates_as_for_one():
    class Counted(list):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    one, many = Counted(LEARN["English"]), Counted(LEARN["English"])
    toklab.sweep(one, models="bpe", sizes=[400], against=[])
    toklab.sweep(many, sizes=[400, 450], patterns=["gpt2", "qwen"], against=[])
    assert one.passes == many.passes > 0


def test_progress_cancels_by_raising_between_trainings():
    def cancel(done, total):
        if (done, total) == (1, 2):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        toklab.sweep(LEARN, sizes=[400], against=[], progress=cancel)


def test_a_default_tokenizer_that_cannot_be_had_is_a_note_and_a_named_one_a_failure(monkeypatch):
    monkeypatch.setenv("TOKLAB_TOKENIZERS", "bytes,./nowhere")
    options = {"models": "bpe", "sizes": [300]}
    by_default = toklab.sweep(LEARN, **options)
    assert (by_default.failures, by_default.summary.tokenizer.tolist()[1:]) == ((), ["bytes"])
    assert "nowhere is left out" in by_default.notes[0]
    assert len(toklab.sweep(LEARN, against=["bytes", "./nowhere"], **options).failures) == 1


def test_typed_lists():
    assert parse_sizes(["500, 8k", "16_000"]) == [500, 8000, 16000]
    assert parse_mixes(["natural,equal", "th=3, en=0.5"]) == [
        "natural",
        "equal",
        {"th": 3, "en": 0.5},
    ]


def test_the_command_saves_the_recommended_one_from_standard_input(cli, tmp_path, monkeypatch):
    text = "\n".join(LEARN["English"]).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    run = cli("sweep", "-", "--sizes", "400,450", "-t", "bytes", "-o", tmp_path / "best", "--json")
    first, *_, last = json.loads(run.out)["summary"]
    assert toklab.load(tmp_path / "best").vocab_size == first["vocab_size"]
    assert (run.code, last["tokenizer"]) == (0, "bytes")
    shown = cli("sweep", "-l", "en,ru", "--model", "bpe", "--size", 400, "-t", "none").out
    assert "Recommended: bpe 400" in shown
    assert "Spread" in shown


@pytest.mark.parametrize(
    ("largest", "advice"), [(400, "a larger one may be better still"), (64_000, "with more text")]
)
def test_a_larger_size_is_advised_only_if_the_corpus_can_fill_it(largest, advice):
    found = toklab.sweep(LEARN, models="bpe", sizes=[300, largest], against=[], held_out=HELD)
    assert advice in found.reason
