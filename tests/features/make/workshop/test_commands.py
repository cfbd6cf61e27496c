import io
import json
from importlib.util import find_spec

import numpy as np
import pytest
from rich.cells import cell_len

import toklab
from tests.features.make.workshop.toys import EMBED, model, trio, weights
from tests.support.resources import SMOL, unavailable
from tests.support.small import small


@pytest.fixture
def greek(tmp_path):
    file = tmp_path / "greek.txt"
    lines = (document.text.replace("\n", " ") for document in toklab.udhr(["Greek"]))
    file.write_text("\n".join(lines), encoding="utf-8")
    return file


def test_train_saves_what_the_library_trains_and_shows_coverage(cli, greek, tmp_path):
    run = cli("train", greek, "-o", tmp_path / "words", "--model-max-length", 99)
    saved = toklab.load(tmp_path / "words")
    assert run.code == 0
    assert saved._engine.backend.get_vocab() == toklab.train(greek)._engine.backend.get_vocab()
    assert saved.model_max_length == 99
    assert "Coverage against vocabulary size" in run.out
    assert "of the 30 documents of greek.txt" in " ".join(run.out.split())
    assert str(tmp_path) not in (tmp_path / "words/tokenizer_config.json").read_text()


def test_train_measures_the_tokenizer_itself_on_given_text(cli, greek, tmp_path):
    (tmp_path / "held.txt").write_text("Καλημέρα κόσμε", encoding="utf-8")
    run = cli(
        "train",
        greek,
        "-o",
        tmp_path / "bpe",
        "--model",
        "bpe",
        "--vocab-size",
        400,
        "--held-out",
        tmp_path / "held.txt",
        "--json",
    )
    changes = toklab.load_result(run.out)
    [row] = changes.comparison.summary_rows
    assert row.tokens == len(toklab.load(tmp_path / "bpe").encode("Καλημέρα κόσμε"))
    assert 400 in [point.vocab_size for point in changes.coverage.points]


def test_add_tokens_with_every_kind_of_edit_and_then_again(cli, tmp_path):
    (tmp_path / "words.txt").write_bytes("\ufeffalpha \r\n\r\n beta\r\n".encode())
    edits = [
        "gamma",
        "--from-file",
        tmp_path / "words.txt",
        "--special",
        "<|s:{i}|>*3",
        "--preset",
        "chatml",
        "--preset",
        "fim",
        "--role",
        "pad=<pad>",
        "--role",
        "user=<u>",
        "--chat-template",
        "chatml",
        "--padding-side",
        "left",
        "--truncation-side",
        "left",
    ]
    assert "needs 270 rows" in cli("add-tokens", "-t", "bytes", "-o", tmp_path / "a", *edits).out
    tok = toklab.load(tmp_path / "a")
    assert list(tok.added_tokens) == ["gamma", "alpha", " beta"]
    assert (tok.roles["user_token"], tok.padding_side) == ("<u>", "left")
    again = cli("add-tokens", "-t", tmp_path / "a", "-o", tmp_path / "b", *edits, "--json")
    assert "has all of that already" in again.err
    assert json.loads(again.out)["added"] == json.loads(again.out)["settings"] == []


@pytest.mark.slow
def test_extend_reports_other_languages_and_writes_the_model(cli, greek, tmp_path):
    size = small("BPE").vocab_size
    folder = model(small("BPE").save(tmp_path / "base").folder, size)
    run = cli(
        "extend",
        greek,
        "-t",
        folder,
        "-o",
        tmp_path / "out",
        "--new-tokens",
        50,
        "--with-model",
        "--train-minutes",
        0,
        "--json",
    )
    comparison = toklab.load_result(run.out).comparison
    assert comparison.difference("after", "before", comparison.groups[0]).ratio < 0.6
    assert comparison.difference("after", "before", "UDHR English").ratio == 1
    assert len(weights(tmp_path / "out")[EMBED]) == size + 50


def test_merge_weights_go_with_their_models_whichever_is_the_base(cli, tmp_path):
    base, chatml, _ = trio(tmp_path)
    run = cli(
        "merge",
        "-t",
        chatml,
        "-t",
        base,
        "--base",
        base,
        "-o",
        tmp_path / "out",
        "--with-model",
        "--weight",
        3,
        "--weight",
        1,
        "--all",
    )
    assert "needs 66 rows" in run.out
    assert "no-merges" in run.out
    expected = 0.75 * weights(chatml)[EMBED][:64] + 0.25 * weights(base)[EMBED]
    np.testing.assert_allclose(weights(tmp_path / "out")[EMBED][:64], expected, atol=1e-6)
    as_json = cli("merge", "-t", base, "-t", chatml, "-o", tmp_path / "tok", "--json")
    merged = toklab.load_result(as_json.out)
    assert merged.vocab_size == 66
    assert [token.text for token in merged.changes.added] == ["<|im_start|>", "<|im_end|>"]
    assert json.loads(as_json.out)["changes"]["comparison"]["summary"][0]["tokenizer"] == "before"
    assert json.loads(merged.to_json()) == json.loads(as_json.out)
    assert "Tokens added" in run.out
    assert "Tokens added" in merged.to_html()


def test_an_impossible_destination_is_refused_before_the_corpus_is_read(cli, greek):
    run = cli("train", "missing.txt", "-o", greek / "out")
    assert "no writable folder" in run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train", "No corpus"),
        ("train -l en --vocab-size 5", "Give 11 or more"),
        ("train -l en --padding-side up", "padding_side"),
        ("train -l en --held-out missing.txt", "missing.txt"),
        ("add-tokens -t bytes", "Nothing was given"),
        ("add-tokens -t bytes --role pad", "pad=<pad>"),
        ("add-tokens -t bytes x --with-model", "does not come with a model"),
        ("add-tokens -t bytes x --corpus a.txt", "Add --with-model"),
        ("extend -l en", "one tokenizer"),
        ("extend -l en -t bytes --plan", "only measures"),
        ("extend -l en -t bytes --check-model", "does not come with a model"),
        ("train -l en,de --weight Germn=2", "Did you mean 'German'"),
        ("train -l en --objective parity", "Use --model bpe"),
        ("add-tokens -t bytes --role padd=<pad2>", "Did you mean pad?"),
        ("prune -t bytes", "Give a corpus, --script or --vocab-size"),
        ("sweep -l en --size 8.5", "takes a whole number"),
        ("merge -t bytes", "two or more"),
        ("merge -t bytes -t bytes --weight 1", "--with-model"),
        ("lab missing.toml", "Cannot read"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(arguments, message, cli, tmp_path):
    run = cli(*arguments.split(), "-o", tmp_path / "out")
    assert (run.code, run.out, list(tmp_path.iterdir())) == (1, "", [])
    assert message in run.err


@pytest.mark.parametrize("command", ["train --model bpe", "extend -t bytes --new-tokens 9"])
def test_held_out_text_from_standard_input(command, cli, greek, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("Καλημέρα κόσμε\n".encode())))
    run = cli(*command.split(), greek, "-o", tmp_path / "out", "--held-out", "-", "--json")
    after = toklab.load_result(run.out).comparison.summary_rows[-1]
    assert after.tokens == len(toklab.load(tmp_path / "out").encode("Καλημέρα κόσμε"))


@pytest.mark.parametrize("command", ["train", "extend -t bytes"])
def test_bad_held_out_text_is_found_before_the_training(command, cli, tmp_path):
    for name in ("learn", "held"):
        (tmp_path / f"{name}.jsonl").write_text('{"text": "a a"}\n{"text": 7}\n')
    arguments = [tmp_path / "learn.jsonl", "--held-out", tmp_path / "held.jsonl"]
    assert "held.jsonl, line 2" in cli(*command.split(), *arguments, "-o", tmp_path / "out").err


@pytest.mark.parametrize("command", ["train -l en", "add-tokens -t bytes a", "merge -t bytes"])
def test_a_name_too_long_for_a_folder_is_one_message(command, cli, tmp_path):
    run = cli(*command.split(), "-o", tmp_path / ("x" * 300))
    assert (run.code, run.err.count("\n")) == (1, 1)


def test_new_ids_are_not_saved_beside_a_model_that_keeps_its_old_rows(cli, tmp_path):
    folder = model(small("BPE").save(tmp_path / "base").folder, small("BPE").vocab_size)
    before = (folder / "tokenizer.json").read_bytes()
    run = cli("prune", "-l", "en", "-t", folder, "--vocab-size", 270, "-o", folder, "--overwrite")
    assert (run.code, (folder / "tokenizer.json").read_bytes()) == (1, before)
    assert "Add --with-model" in run.err


def test_padding_without_a_model_is_not_ignored_in_silence(cli, tmp_path):
    run = cli("add-tokens", "-t", "bytes", "zorb", "--pad-to-multiple-of", 64, "-o", tmp_path / "a")
    assert "no effect without --with-model" in run.err


def test_train_passes_every_control_on(cli, tmp_path):
    controls = "--model bpe --vocab-size 400 --pattern qwen --digits right --normalizer nfkc"
    controls += " --byte-fallback --weight Russian=2 --superwords 0.1 --sample-mb 0,02 --all"
    run = cli("train", "-l", "en,ru", *controls.split(), "-o", tmp_path / "out")
    expected = toklab.train(
        toklab.udhr(["en", "ru"]),
        model="bpe",
        vocab_size=400,
        pattern="qwen",
        digits="right",
        normalizer="nfkc",
        byte_fallback=True,
        weights={"Russian": 2},
        superwords=0.1,
        sample_mb=0.02,
    )
    assert run.code == 0
    assert toklab.load(tmp_path / "out").vocabulary().equals(expected.vocabulary())
    assert "digits in threes from the right" in " ".join(run.out.split())


def test_extend_shows_its_curve_and_says_that_a_model_needs_new_rows(cli, greek, tmp_path):
    run = cli("extend", greek, "-t", "bytes", "-o", tmp_path / "out", "--new-tokens", 50, "--json")
    changes = toklab.load_result(run.out)
    assert changes.plan.table.new_tokens.tolist() == [0, 32, 50, 100, 200]
    assert (
        changes.plan.points[2].tokens
        == changes.comparison.rows(changes.comparison.groups[0])[1].tokens
    )
    assert "--with-model adds and trains them" in run.err
    planned = cli("extend", greek, "-t", "bytes", "--plan", "--new-tokens", 200, "--json")
    assert toklab.load_result(planned.out).points[-1] == changes.plan.points[-1]


def test_prune_moves_the_rows_with_their_tokens_and_reports_the_cost(cli, tmp_path):
    base = small("BPE")
    folder = model(base.save(tmp_path / "base").folder, base.vocab_size, width=512)
    out = tmp_path / "out"
    run = cli(
        "prune", "-l", "en", "-t", folder, "--vocab-size", 270, "--with-model", "-o", out, "--json"
    )
    text = "the cat 喝茶</s>"
    tok = toklab.load(out)
    old_ids = dict(zip(base.vocabulary().spelling, base.vocabulary().id, strict=True))
    kept = [old_ids[spelling] for spelling in tok.vocabulary().spelling]
    np.testing.assert_array_equal(weights(out)[EMBED], weights(folder)[EMBED][kept])
    assert (len(kept), tok.decode(tok.encode(text))) == (270, text)
    assert "MB saved" in run.err
    changes = toklab.load_result(run.out)
    assert changes.held_out
    assert changes.comparison.difference("after", "before", "English").ratio > 1


@pytest.mark.slow
def test_a_pruned_model_gives_the_same_hidden_states_and_is_checked(cli, real, data, tmp_path):
    if not find_spec("torch"):
        unavailable("PyTorch is not installed")
    import torch
    from transformers import AutoModel, AutoTokenizer

    real(SMOL)
    learn, held = data / "flores/dev/eng_Latn.txt", tmp_path / "held.txt"
    held.write_text("The committee met on Tuesday to discuss quokkas and the harbour budget.")
    options = ["--vocab-size", 12_000, "--held-out", held, "--check-model", "--json"]
    run = cli("prune", learn, "-t", SMOL, "-o", tmp_path / "out", *options)
    [row] = toklab.load_result(run.out).model_check.rows
    assert row.tokens_after > row.tokens_before
    assert row.bits_per_byte_before < row.bits_per_byte_after < 2 * row.bits_per_byte_before

    messages = [{"role": "user", "content": learn.read_text(encoding="utf-8").splitlines()[0]}]
    states = []
    for source in (SMOL, tmp_path / "out"):
        inputs = AutoTokenizer.from_pretrained(source).apply_chat_template(
            messages, return_tensors="pt"
        )
        with torch.no_grad():
            states.append(
                AutoModel.from_pretrained(source, dtype=torch.float32)(**inputs).last_hidden_state
            )
    assert torch.equal(*states)


@pytest.mark.slow
def test_a_checked_extension_does_not_learn_from_the_text_it_is_checked_on(cli, greek, tmp_path):
    if not find_spec("torch"):
        unavailable("PyTorch is not installed")
    from transformers import GPT2Config, GPT2LMHeadModel

    base = small("BPE").add_special_tokens(eos_token="</s>")
    config = GPT2Config(
        vocab_size=330, n_embd=8, n_layer=1, n_head=1, bos_token_id=1, eos_token_id=2
    )
    GPT2LMHeadModel(config).save_pretrained(base.save(tmp_path / "base").folder)
    options = ["--new-tokens", 50, "--check-model", "--json"]
    run = cli("extend", greek, "-t", tmp_path / "base", "-o", tmp_path / "out", *options)
    changes = toklab.load_result(run.out)
    assert changes.model_check.table.group.tolist() == ["greek", "UDHR English"]
    assert changes.model_check.rows[0].tokens_after < changes.model_check.rows[0].tokens_before
    held_out = changes.comparison.rows("greek")[0].documents
    assert f"({30 - held_out} documents" in changes.steps[0]
    assert "are not learnt from" in run.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "train -l en,ru,th,hi,el,ko --model bpe --vocab-size 1k -o OUT",
        "sweep -l en,ru --model bpe --sizes 300,400,500,600,700,800 -t bytes"
        " --mix natural,equal,parity",
        "add-tokens -t A zorb --preset chatml --preset roles --chat-template chatml -o OUT",
        "extend -t A -l th --new-tokens 100 -o OUT",
        "prune -t A -l en --vocab-size 270 -o OUT",
        "merge -t A -t B -o OUT",
        "diff -t A -t B",
    ],
)
def test_an_answer_fits_a_screen(command, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    other = toklab.train(toklab.udhr("de"), model="bpe", vocab_size=400)
    for name, tok in (("A", small("BPE")), ("B", other)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tokenizer.json").write_text(tok._engine.tokenizer_json(), "utf-8")
    run = cli(*command.split())
    lines = run.out.splitlines()
    assert run.code == 0
    assert len(lines) <= 40
    assert max(map(cell_len, lines)) <= 100
    assert ("Speculative" in run.out) == command.startswith("diff")
