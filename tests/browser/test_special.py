"""The Special tokens and Fine-tune tabs."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.driving import downloaded, text_file, upload
from tests.support.resources import GPT2, SMOL

pytestmark = pytest.mark.slow


def test_the_table_of_special_tokens(visit):
    page = visit(tab="special", t=[GPT2, SMOL])
    rows = page.locator("#tl-special-table tbody tr")
    expect(rows.filter(has_text="EOS").locator("td")).to_have_text(
        ["<|endoftext|>50256", "<|im_end|>2"]
    )
    page.get_by_label("Markers to try").fill("<|im_start|>")
    parsed = rows.filter(has_text="<|im_start|> parsed").locator("td")
    expect(parsed).to_contain_text(["7 tokens", "1 token"])


def test_the_findings_follow_the_tokenizer_and_the_template(visit):
    page = visit(tab="finetune")
    findings = page.locator("#tl-finetune-findings")
    expect(findings).to_contain_text("pad-is-eos")  # it opens on the first that has a template
    page.get_by_role("combobox", name="Tokenizer to fine-tune").fill("gpt2")
    page.keyboard.press("Enter")
    page.locator("#tl-tab-finetune").get_by_label("chatml").check()
    expect(findings).to_contain_text("split-marker")


@pytest.mark.parametrize("owner", [True, False])
def test_repair_keeps_long_rows_unless_a_length_is_typed(owner, visit):
    rows = [
        {
            "messages": [
                {"role": "user", "content": "x" * n},
                {"role": "assistant", "content": "Yes"},
            ]
        }
        for n in (1, 3000)
    ]
    page = visit(owner=owner, tab="finetune", t=["bytes"], audited="plain")
    findings, report = page.locator("#tl-finetune-findings"), page.locator("#tl-finetune-repair")
    repair = page.get_by_role("button", name="Repair", exact=True)
    save = page.get_by_role("button", name="Download the repair")
    upload(page.locator("#tl-tab-finetune"), text_file("a.jsonl", "\n".join(map(json.dumps, rows))))
    expect(findings).to_contain_text("a.jsonl")
    expect(save).to_be_disabled()

    def repaired_rows():
        with zipfile.ZipFile(downloaded(page, "Download the repair")) as archive:
            assert "<|pad|>" in archive.read("tokenizer/tokenizer_config.json").decode()
            return list(map(json.loads, archive.read("train.jsonl").splitlines()))

    repair.click()
    expect(report).to_contain_text("2 of 2 rows")
    assert repaired_rows() == rows
    assert int(re.search(r"max_length=(\d+)", report.text_content())[1]) > 3000

    page.get_by_label("Maximum length").fill("2k")
    expect(report).to_have_text("")
    expect(save).to_be_disabled()
    repair.click()
    expect(report).to_contain_text("1 of 2 rows")
    assert repaired_rows() == rows[:1]
