"""Every notebook runs in a real kernel, and what its text claims is so."""

import ast
import json
import re
from importlib.util import find_spec

import nbformat
import pytest

import toklab
from tests.support.notebooks import NOTEBOOKS, WIDGET, execute
from tests.support.resources import GPT2, MBERT, SMOL, T5, XLMR, unavailable

# For each notebook: what it loads, and a last cell that holds its narrative to its results.
CLAIMS = {
    "1-token-boundaries": (
        [GPT2, SMOL, XLMR, MBERT],
        """
        assert [place.text for place in words.disagreements] == ["unbelievably", "1234567"]
        assert [n for n, p in words.disagreements[1].pieces.items() if len(p) == 7] == ["SmolLM2"]
        giraffes = [[t.kind for t in row.tokens if t.start <= 10 < t.end] for row in rare]
        assert giraffes == [["partial"] * 3] * 2 + [["unknown"]] * 2
        assert [t.decode(t.encode(code)) == code for t in tokenizers] == [True, True, False, False]
        assert [len(t.encode(code)) for t in tokenizers] == [15, 8, 8, 7]
        """,
    ),
    "2-languages": (
        [GPT2, XLMR, MBERT, "tiktoken:o200k_base"],
        """
        totals = result.summary.set_index("tokenizer").tokens
        assert result.best() == ("XLM-R",) and totals["GPT-2"] > 2 * totals.drop("GPT-2").max()
        smallest = amharic.loc[amharic.tokens.idxmin()]
        assert smallest.tokenizer == "mBERT" and smallest.lost_share > 0.99
        gaps = {group: result.difference("o200k", "XLM-R", group) for group in languages}
        assert gaps["English"].high < 1 and not gaps["German"].supported
        assert all(gaps[group].low > 1 for group in ("Hindi", "Thai", "Amharic"))
        assert pages.mBERT.isna().any() and (pages.loc["English"] == 100).all()
        """,
    ),
    "3-vocabulary-overlap": (
        [GPT2, SMOL, T5],
        """
        pair = result.pair("GPT-2", "SmolLM2")
        assert (pair.shared, pair.same_id) == (36_960, 20)
        assert 0.72 < pair.a_in_b < pair.b_in_a < 0.78 and result.pair("T5", "GPT-2").a_in_b > 0.5
        assert english.pairs.weighted_a_in_b[0] > 0.99
        assert numbers["GPT-2"] > 1500 and numbers["SmolLM2"] == 0
        """,
    ),
    "4-chat-templates": (
        [GPT2, SMOL],
        """
        assert (len(tea[0].ids), tea[0].overhead, tea[0].trained) == (39, 32, 5)
        assert tea.by_turn.role[tea.by_turn.tokens.idxmax()] == "preamble"
        assert audit.dataset.lines("nothing-trained") == [2]
        assert {"pad-is-eos", "no-generation-tag"} <= {finding.code for finding in audit.findings}
        assert (fixed.dataset.mended, fixed.dataset.dropped) == (2, 3)
        assert trained == ["Yes, green.<|im_end|>", "No, thank you.<|im_end|>", "Sencha.<|im_end|>"]
        assert based.resize_to == 50259 and based.tokenizer.roles["eos_token"] == "<|im_end|>"
        """,
    ),
    "5-train-and-publish": (
        [],
        """
        covered = curve.table.set_index("vocab_size").coverage
        assert round(covered[125], 1) == 0.5 and covered.max() < 0.75
        assert base.vocab_size < 2000 and len(base.special_tokens) == 10
        assert "<unk>" in base.decode(base.encode("giraffe"))
        assert same and pushed.dry_run and "README.md" in pushed.files
        """,
    ),
    "6-one-model-three-libraries": (
        [GPT2, "tiktoken:r50k_base"],
        """
        assert same == {"tiktoken": 360, "TokenMonster": 0}
        assert toklab.overlap([hf, monster]).pairs.same_id[0] == 0
        assert any(token.bytes.strip().count(b" ") for token in shown["TokenMonster"].tokens)
        assert result.difference("TokenMonster", "transformers", "English").high < 1
        assert round(monster.vocab_size / hf.vocab_size, 1) == 0.6
        assert result.rows("French")[1].round_trip < 0.1
        assert adapters["same ids as toklab"].tolist() == [True] * 3
        """,
    ),
    "7-table-and-figures-for-a-paper": (
        [GPT2, XLMR, MBERT, "tiktoken:o200k_base"],
        """
        khmer = min(result.rows("khm_Khmr"), key=lambda row: row.tokens)
        assert khmer.tokenizer == "mBERT" and khmer.lost_share > 0.5 and result.rows()[3].lossy
        assert "Khmer &" in table and "dagger" in table
        assert len(files) == 6 and all(file.stat().st_size < 200_000 for file in files)
        """,
    ),
    "8-design-a-tokenizer": (
        [GPT2, "tiktoken:o200k_base"],
        """
        rows = first.summary.set_index("tokenizer")
        assert rows.tokens.idxmin().startswith("wordlevel") and rows.lossy[rows.tokens.idxmin()]
        best, gpt2 = rows.loc[first.recommended], rows.loc["GPT-2"]
        assert best.tokens < gpt2.tokens and 20 * best.vocab_size < gpt2.vocab_size
        assert spread.spread.idxmin() == "bpe parity"
        assert abs(spread.tokens["bpe parity"] / spread.tokens["bpe natural"] - 1) < 0.05
        assert same and tok.decode(tok.encode(sentence)) == sentence
        """,
    ),
    "9-adapt-a-model": (
        [SMOL],
        """
        rows = trained.check.table.set_index("group")
        assert rows.tokens_after.Hindi < rows.tokens_before.Hindi / 2
        assert rows.change.Hindi < 0.05 and abs(rows.change.English) < 0.01
        written = {name: sum("ऀ" <= c <= "ॿ" for c in text) for name, text in texts.items()}
        assert written["trained"] > written["original"] > written["untrained"]
        """,
    ),
}

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_there_are_claims_for_every_notebook():
    assert [path.stem for path in NOTEBOOKS] == list(CLAIMS)


@pytest.mark.slow
@each_notebook
def test_it_runs_and_its_claims_hold(path, real, tmp_path):
    sources, claims = CLAIMS[path.stem]
    if path.stem == "9-adapt-a-model" and not find_spec("torch"):
        unavailable("PyTorch is not installed")
    for source in sources:
        real(source)
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(re.sub(r"(?m)^ {8}", "", claims)))
    outputs = [o for cell in code_cells(execute(notebook, tmp_path)) for o in cell.outputs]
    markup = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert 'class="toklab' in markup
    assert 'role="alert"' not in markup
    assert "Warning" not in "".join(o.text for o in outputs if o.get("name") == "stderr")
    assert not list(tmp_path.iterdir())


@each_notebook
def test_it_is_stored_with_outputs_that_need_no_kernel_and_name_no_machine(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert sum(bool(cell.outputs) for cell in cells) >= len(cells) - 1
    stored = json.dumps(notebook)
    assert WIDGET not in stored
    assert "image/png" in stored
    assert "<style" not in stored.replace("<style scoped>", "").replace("<style type=", "")
    assert not re.search(r"(?<![\w.:/<-])/(home|root|tmp|work|Users|var)/|site-packages", stored)


@each_notebook
def test_it_uses_only_the_public_api(path):
    source = "\n".join(cell.source for cell in code_cells(nbformat.read(path, 4)))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("toklab"):
            assert node.module == "toklab.widgets"
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "toklab" or node.attr in toklab.__all__
