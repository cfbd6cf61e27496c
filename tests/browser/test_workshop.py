import tempfile
import zipfile

import psutil
import pytest
from playwright.sync_api import expect
from transformers import AutoTokenizer

import toklab
from tests.browser.driving import downloaded, upload
from tests.features.make.embeddings.pytorch import llama
from tests.features.make.workshop.toys import EMBED, model, weights
from tests.support.loopback_hub import ALICE, BOB, LoopbackHub
from tests.support.small import small

pytestmark = pytest.mark.slow

BYTES_ONLY = {"TOKLAB_TOKENIZERS": "bytes"}


@pytest.fixture
def corpus(tmp_path):
    file = tmp_path / "rights.txt"
    file.write_text("\n".join(d.text for d in toklab.udhr("English")), encoding="utf-8")
    return file


def form(page, label, key):
    page.locator("#tl-workshop-step").get_by_label(label).check()
    return page.locator(f"#tl-workshop-{key}")


def test_upload_train_add_compare_push_and_load_back(
    visit, start_app, corpus, tmp_path, monkeypatch
):
    with LoopbackHub(tmp_path / "hub") as hub:
        server = start_app("--public", env=hub.env(token=BOB) | BYTES_ONLY)
        page = visit(server, tab="workshop")
        result = page.locator("#tl-workshop-result")

        panel = form(page, "Train", "train")
        upload(panel, corpus)
        panel.get_by_label("Name", exact=True).fill("words")
        panel.get_by_role("button", name="Train").click()
        trained = toklab.train(corpus)
        expect(result).to_contain_text(f"needs {trained.vocab_size} rows")
        expect(result).to_contain_text(f"yields only {trained.vocab_size} of the 32,000")
        expect(result).to_contain_text("Tokens on held-out text")
        expect(result.locator(".tl-curve circle").first).to_be_visible()

        panel = form(page, "Add tokens", "add")
        expect(panel.get_by_label("Tokenizer to edit")).to_have_value("words")
        panel.get_by_label("Special tokens").fill("<tool>")
        panel.get_by_role("button", name="Apply").click()
        expect(result).to_contain_text(f"needs {trained.vocab_size + 1} rows")
        expected = trained.add_special_tokens(["<tool>"])

        page.get_by_role("tab", name="Compare").click()
        row = page.locator("#tl-compare-answer tr", has_text="words edited")
        expect(row.first).to_contain_text(f"{toklab.compare(expected).summary.fertility[0]:.3f}")
        stranger = visit(server, tab="workshop")
        expect(stranger.locator(".tl-picked li")).to_have_count(1)

        page.get_by_role("tab", name="Workshop").click()
        take = page.locator("#tl-workshop-take")
        with page.expect_download() as download:
            take.get_by_role("button", name="Download zip").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "unzipped")

        take.get_by_label("Hub repository").fill("alice/words")
        take.get_by_role("button", name="Push to the Hub").click()
        expect(take).to_contain_text("needs your own Hugging Face account")
        take.get_by_label("Hugging Face token").fill(ALICE)
        hub.fail(403, "/commit/")
        take.get_by_role("button", name="Push to the Hub").click()
        expect(take).to_contain_text("Download zip saves it")
        hub.faults.clear()
        take.get_by_role("button", name="Push to the Hub").click()
        expect(take).to_contain_text("Pushed to the private repo alice/words")
        assert BOB not in {request.token for request in hub.requests}
        assert "rights.txt" in hub.files("alice/words")["README.md"].decode()

        hub.connect(monkeypatch, token=ALICE)
        text = "<user>Everyone has the right to tea<tool>"
        for source in ("alice/words", tmp_path / "unzipped"):
            assert AutoTokenizer.from_pretrained(source).encode(text) == expected.encode(text)


def test_extend_merge_refusals_and_cancelling(visit, start_app, corpus):
    server = start_app("--public", env=BYTES_ONLY)
    page = visit(server, tab="workshop")
    tab, result = page.locator("#tl-tab-workshop"), page.locator("#tl-workshop-result")

    panel = form(page, "Extend", "extend")
    panel.get_by_role("button", name="Extend").click()
    expect(tab).to_contain_text("No file is chosen")
    upload(panel, corpus)
    panel.get_by_label("New tokens").fill("0.1k")
    panel.get_by_role("button", name="Extend").click()
    expect(result).to_contain_text("With 100 new tokens, held-out rights needs")

    panel = form(page, "Merge", "merge")
    panel.get_by_label("Tokenizers to merge").click()
    page.get_by_role("option", name="bytes+100").click()
    page.keyboard.press("Escape")
    panel.get_by_role("button", name="Merge", exact=True).click()
    expect(result).to_contain_text("is the union of 2 tokenizers, with the ids of bytes")

    panel = form(page, "Add tokens", "add")
    panel.get_by_label("Special tokens").fill("<a{i}>*900000\n<b{i}>*900000")
    panel.get_by_role("button", name="Apply").click()
    expect(tab).to_contain_text("vocabularies of up to 1,000,000")
    panel.get_by_label("Special tokens").fill("<a{i}>*6000")
    panel.get_by_role("button", name="Apply").click()
    expect(result).to_contain_text("needs 6,356 rows")
    panel.get_by_label("Special tokens").fill("<corrected>")
    panel.get_by_role("button", name="Apply").click()
    expect(result).to_contain_text("needs 357 rows")

    panel = form(page, "Train", "train")
    panel.get_by_label("Languages", exact=True).first.check()
    panel.get_by_role("combobox", name="Languages").fill("all")
    page.keyboard.press("Enter")
    panel.get_by_label("Model").click()
    page.get_by_role("option", name="Unigram").click()
    panel.get_by_role("button", name="Train").click()
    expect(tab.locator("progress[value]")).to_be_visible()
    family = psutil.Process(server.process.pid).children()
    [trainer] = [child for child in family if "toklab.core.processes" in child.cmdline()]
    other = form(page, "Add tokens", "add")  # another step does not end this one
    other.get_by_label("Special tokens").fill("<meanwhile>")
    other.get_by_role("button", name="Apply").click()
    expect(result).to_contain_text("<meanwhile>")
    assert trainer.is_running()
    tab.get_by_role("button", name="Cancel").click()
    expect(tab).to_contain_text("Training was cancelled")
    assert not psutil.wait_procs([trainer], timeout=30)[1]
    expect(page.locator(".tl-picked li")).to_have_count(6)


def choose(page, panel, label, option):
    panel.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def saved(page, tmp_path):
    folder = tempfile.mkdtemp(dir=tmp_path)
    zipfile.ZipFile(downloaded(page, "Download zip")).extractall(folder)
    return toklab.load(folder)


def test_on_ones_own_machine_design_prune_and_write_the_model(visit, start_app, corpus, tmp_path):
    base = small("BPE")
    folder = model(base.save(tmp_path / "tiny").folder, base.vocab_size)
    page = visit(start_app(env={"TOKLAB_TOKENIZERS": str(folder)}), tab="workshop")
    tab, result = page.locator("#tl-tab-workshop"), page.locator("#tl-workshop-result")

    panel = form(page, "Train", "train")
    upload(panel, corpus)
    panel.get_by_text("Pre-tokenizer, languages and sampling").click()
    panel.get_by_label("Superword tokens").check()
    panel.get_by_role("button", name="Train", exact=True).click()
    expect(tab).to_contain_text("“Superword tokens” chooses merges")
    choose(page, panel, "Model", "Byte-level BPE")
    choose(page, panel, "Pattern", "qwen")
    choose(page, panel, "Digits", "Threes from the right")
    panel.get_by_label("Vocabulary size").fill("500")
    panel.get_by_role("button", name="Train", exact=True).click()
    expect(result).to_contain_text("needs 500 rows")
    options = {"pattern": "qwen", "digits": "right", "superwords": True}
    expected = toklab.train(corpus, model="bpe", vocab_size=500, **options)
    assert saved(page, tmp_path).vocabulary().equals(expected.vocabulary())

    panel = form(page, "Sweep", "sweep")
    upload(panel, corpus)
    panel.get_by_label("Sizes").fill("350, 450")
    panel.get_by_role("button", name="Run the sweep").click()
    swept = toklab.sweep(corpus, sizes=[350, 450], against=[])
    expect(result).to_contain_text(swept.reason)
    expect(tab.get_by_label("Tokenizer to save")).to_have_value(swept.recommended)

    expect(tab.get_by_role("button", name="Write the model")).to_be_hidden()

    panel = form(page, "Prune", "prune")
    panel.get_by_role("button", name="Prune").click()
    expect(tab).to_contain_text("Give a corpus, “Scripts” or “Vocabulary size”")
    form(page, "Extend", "extend")
    expect(tab.get_by_text("Give a corpus, “Scripts”")).to_be_hidden()
    form(page, "Prune", "prune")
    panel.get_by_label("Scripts").fill("Latin")
    panel.get_by_label("Vocabulary size").fill("280")
    panel.get_by_role("button", name="Prune").click()
    expect(tab).to_contain_text("needs 280 rows", timeout=400_000)
    panel = page.locator("#tl-workshop-model")
    panel.get_by_label("New folder").fill(str(tmp_path / "smaller"))
    panel.get_by_role("button", name="Write the model").click()
    expect(panel).to_contain_text("330 → 280 rows")
    assert len(weights(tmp_path / "smaller")[EMBED]) == 280

    panel = form(page, "Transplant", "transplant")
    choose(page, panel, "Tokenizer to give it", swept.recommended)
    panel.get_by_label("New folder").fill(str(tmp_path / "other"))
    panel.get_by_role("button", name="Transplant").click()
    expect(result).to_contain_text("Wrote the model")
    assert toklab.load(tmp_path / "other").encode("rights") == swept.tokenizer.encode("rights")
    expect(tab.get_by_role("button", name="Write the model")).to_be_hidden()


def test_new_rows_are_trained_on_what_the_tokenizer_learnt_from(visit, start_app, corpus, tmp_path):
    base = toklab.train(corpus, model="bpe", vocab_size=300)
    folder = llama(tmp_path / "tiny", base)
    page = visit(start_app(env={"TOKLAB_TOKENIZERS": str(folder)}), tab="workshop")
    panel = form(page, "Extend", "extend")
    upload(panel, corpus)
    panel.get_by_label("New tokens").fill("20")
    panel.get_by_role("button", name="Extend").click()
    fit = page.locator("#tl-workshop-model")
    fit.get_by_label("New folder").fill(str(tmp_path / "longer"), timeout=120_000)
    fit.get_by_role("button", name="Write the model").click()
    expect(fit).to_contain_text("Trained 20 new rows", timeout=200_000)

    panel.get_by_role("button", name="Extend").click()
    expect(fit).not_to_contain_text("Trained 20 new rows", timeout=120_000)


def test_typed_edits_are_kept_and_a_push_says_what_it_deletes(visit, start_app, tmp_path):
    with LoopbackHub(tmp_path / "hub") as hub:
        hub.seed("alice/old", {"tokenizer.json": "{}", "merges.txt": "#version: 0.2"})
        page = visit(start_app("--public", env=hub.env() | BYTES_ONLY), tab="workshop")
        tab, take = page.locator("#tl-tab-workshop"), page.locator("#tl-workshop-take")
        expect(tab.get_by_label("New folder")).to_have_count(0)

        panel = form(page, "Add tokens", "add")
        panel.get_by_label("Roles").fill("padd=<pad2>")
        panel.get_by_role("button", name="Apply").click()
        expect(tab).to_contain_text("Did you mean pad?")
        template = "{{ messages[0].content }} Reply: "
        panel.get_by_label("Roles").fill("pad=<pad2>")
        panel.get_by_text("Chat template, padding and length").click()
        panel.get_by_label("Chat template").fill(template)
        panel.get_by_role("button", name="Apply").click()
        expect(tab).to_contain_text("needs 257 rows")
        assert saved(page, tmp_path).chat_template == template

        push = take.get_by_role("button", name="Push to the Hub")
        take.get_by_label("Hub repository").fill("alice/old")
        take.get_by_label("Replace existing files").check()
        take.get_by_label("Dry run").check()
        push.click()
        expect(take).to_contain_text("The repo was not looked at")
        take.get_by_label("Hugging Face token").fill(ALICE)
        take.get_by_label("Private").uncheck()
        push.click()
        expect(take).to_contain_text("would put in the public repo alice/old")
        expect(take).to_contain_text("It would delete merges.txt")
        assert "merges.txt" in hub.files("alice/old")
        take.get_by_label("Dry run").uncheck()
        push.click()
        expect(take).to_contain_text("It deleted merges.txt")
        expect(take).to_contain_text("tokenizer.json (replaced)")
        assert "merges.txt" not in hub.files("alice/old")
