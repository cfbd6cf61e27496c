"""What comes with real data: paperwork in its folder, a misleading name, messages in parts."""

import pandas as pd
import pytest

import toklab
from toklab import ToklabError, ToklabWarning, read_corpus


def groups(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return [document.group for document in read_corpus(folder)]


def test_a_data_set_is_read_without_its_paperwork(tmp_path):
    strays = ["README.md", "LICENSE", "dataset_info.json", "desktop.ini", "train.jsonl~"]
    with pytest.warns(ToklabWarning, match=r"describe the data.*LICENSE.*README.*dataset_info"):
        found = groups(tmp_path, dict.fromkeys(strays, "{}") | {"train.jsonl": '{"text": "a"}'})
    assert found == ["train"]


@pytest.mark.parametrize("beside", [[], ["guide.md"], ["main.py"]])
def test_a_readme_is_text_alone_or_among_code_and_manuals(beside, tmp_path):
    assert len(groups(tmp_path, dict.fromkeys(["README.md", *beside], "a"))) == 1 + len(beside)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("delimiter", "\t;,")
def test_a_table_that_a_spreadsheet_saved_as_txt(delimiter, encoding, tmp_path):
    file = tmp_path / "export.txt"
    file.write_bytes("id Review\r\n1 thé\r\n".replace(" ", delimiter).encode(encoding))
    assert [document.text for document in read_corpus(file, text_column="review")] == ["thé"]
    assert len(list(read_corpus(file))) == 2
    assert len(list(read_corpus(file, text_column="review", format="text"))) == 2


def test_a_system_prompt_and_a_tool_result_in_parts_are_counted():
    result = {"type": "tool_result", "content": [{"type": "text", "text": "12 degrees"}]}
    row = {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [{"role": "user", "content": "Cold?"}, {"role": "user", "content": [result]}],
    }
    for source in ([row], pd.DataFrame([row])):
        (document,) = read_corpus(source)
        assert document.text == "Be brief.\nCold?\n12 degrees"
        assert document.messages[0]["role"] == "system"


def test_a_number_is_no_language():
    with pytest.raises(ToklabError, match="no language '5'"):
        toklab.udhr(5)
