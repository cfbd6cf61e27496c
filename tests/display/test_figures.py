import re
import shutil
import subprocess
import sys

import pytest

import toklab
from tests.features.measure.overlap.vocabularies import words
from tests.support.resources import unavailable
from toklab import ToklabError, ToklabWarning
from toklab.display import figures
from toklab.display.languages import language_labels

CORPUS = {
    "eng_Latn": ["the cat sat", "a cat", "the dog sat down"],
    "khm_Khmr": ["ឆ្មាអង្គុយ", "ឆ្មា", "ឆ្កែអង្គុយចុះ"],
}
DOLLARS = r"$\bad{$"


@pytest.fixture(scope="module", autouse=True)
def _matplotlib():
    try:
        figures.check_installed()
    except ToklabError as error:
        unavailable(str(error))


@pytest.fixture(scope="module")
def tokenizers():
    return {DOLLARS: "bytes", "words": words("the", "cat", "sat", "a", "dog", "down")}


@pytest.fixture(scope="module")
def comparison(tokenizers):
    return toklab.compare(tokenizers, toklab.read_corpus(CORPUS, parallel=True))


def poppler(program, *arguments):
    if not shutil.which(program):
        unavailable(f"{program}, of poppler-utils, is not installed")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


def texts(figure):
    from matplotlib.text import Text

    return {text.get_text() for text in figure.findobj(Text)}


def check_fit_for_print(file):
    assert file.stat().st_size < 200_000
    if file.suffix == ".png":
        assert int.from_bytes(file.read_bytes()[16:20]) == round(3.03 * 400)  # its width
        return
    if file.suffix == ".svg":
        assert not re.search("<(image|text|script)", file.read_text(encoding="utf-8"))
        return
    width, height = re.search(r"Page size: +([\d.]+) x ([\d.]+)", poppler("pdfinfo", file)).groups()
    assert (float(width), float(height) < 8 * 72) == (pytest.approx(3.03 * 72), True)
    fonts = poppler("pdffonts", file).splitlines()[2:]
    assert fonts
    assert all(re.search(r"TrueType .* yes +yes +yes", font) for font in fonts)
    assert len(poppler("pdfimages", "-list", file).splitlines()) == 2  # only the heading


def test_a_figure_is_a_column_wide_vector_file_with_its_fonts(comparison, tmp_path):
    for file in comparison.save_figures(tmp_path, "premium_heatmap"):
        check_fit_for_print(file)
    printed = poppler("pdftotext", tmp_path / "premium_heatmap.pdf", "-")
    premium = comparison.rows("khm_Khmr")[0].premium
    for expected in ("Khmer", "relative to English", f"{premium:.2f}", "†", DOLLARS):
        assert expected in printed


def test_dots_stand_at_the_values_and_loss_is_hollow(comparison):
    [axes] = comparison.figure("fertility").axes
    dots = [line for line in axes.lines if line.get_marker() != "None"]
    rows = [row for group in comparison.groups for row in comparison.rows(group)]
    assert [dot.get_xdata()[0] for dot in dots] == [row.fertility for row in rows]
    assert [dot.get_markerfacecolor() == "white" for dot in dots] == [False, False, False, True]
    assert dots[0].get_marker() != dots[1].get_marker()


def test_a_heat_maps_colours_darken_steadily(comparison):
    _, bar = comparison.figure("fertility_heatmap").axes
    colours = bar.collections[-1].get_cmap()(range(48))
    lightness = colours[:, :3] @ (0.3, 0.59, 0.11)
    assert (lightness[1:] < lightness[:-1]).all()


def test_saving_it_oneself_embeds_fonts_and_leaves_matplotlib_as_it_was(comparison, tmp_path):
    import matplotlib

    with matplotlib.rc_context({"pdf.fonttype": 3, "text.usetex": True}):
        comparison.figure("compression").savefig(tmp_path / "own.pdf")
        assert matplotlib.rcParams["pdf.fonttype"] == 3
    check_fit_for_print(tmp_path / "own.pdf")


def test_only_earlier_figures_are_replaced(comparison, tmp_path):
    first = [file.read_bytes() for file in comparison.save_figures(tmp_path, "compression")]
    assert [f.read_bytes() for f in comparison.save_figures(tmp_path, "compression")] == first
    (tmp_path / "fertility.svg").write_text("<svg/>")
    with pytest.raises(ToklabError, match="would be lost"):
        comparison.save_figures(tmp_path)
    assert not (tmp_path / "fertility.pdf").exists()


def test_many_groups_show_their_ends():
    corpus = {f"g{length}": ["a" * length] for length in range(1, 101)}
    shown = texts(toklab.compare("bytes", corpus).figure("fertility_heatmap"))
    assert {"g1", "g15", "g86", "g100"} <= shown
    assert "g50" not in shown
    assert any("15 lowest and 15 highest of 100" in text for text in shown)


def test_a_character_that_no_font_has_is_named():
    with pytest.warns(ToklabWarning, match="No installed font"):
        assert "‹U+10FFFD›" in texts(toklab.show("bytes", "a\U0010fffd").figure())


def test_bad_requests(comparison, monkeypatch):
    with pytest.raises(ToklabError, match="Did you mean 'fertility'"):
        comparison.figure("fertilty")
    with pytest.raises(ToklabError, match="Give inches"):
        comparison.figure(width=300)
    with pytest.raises(ToklabError, match="nothing to draw"):
        toklab.overlap("bytes").figure()
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ToklabError, match=r"\[figures\]"):
        comparison.figure()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No installed font")
@pytest.mark.parametrize("corpus", [[" "], ["a"], {"a": ["x"], "b": [""]}])
def test_a_corpus_with_next_to_nothing_draws(tokenizers, corpus):
    for name, drawing in toklab.compare(tokenizers, corpus)._drawings().items():
        if drawing.usual or "lost" in name:
            drawing.draw(figures.COLUMN_WIDTH).draw_without_rendering()


@pytest.mark.slow
def test_the_report_command_writes_every_kind_of_figure(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toklab.load("bytes").add_tokens(["the"]).save("mine")
    arguments = ["-t", "bytes", "-t", "mine", "-l", "en,de", "--example", "the cat " * 200]
    assert cli("report", *arguments, "--figures", "figures").code == 0
    assert {file.stem for file in tmp_path.glob("figures/*.pdf")} == {
        "fertility",
        "premium_heatmap",
        "compression",
        "overlap",
        "upset",
        "boundaries",
        "place_value_f1",
    }
    for file in tmp_path.glob("figures/*"):
        check_fit_for_print(file)


@pytest.mark.parametrize(
    ("groups", "labels"),
    [
        (["khm_Khmr", "por_Latn", "xxx_Latn"], ["Khmer", "Portuguese", "xxx_Latn"]),
        (["de", "en-US", "zh-TW"], ["German", "English", "Chinese (Traditional)"]),
        (["id", "text"], ["id", "text"]),
        (["dev/tha_Thai", "test/tha_Thai"], ["Thai (dev/tha_Thai)", "Thai (test/tha_Thai)"]),
    ],
)
def test_language_codes_get_their_names(groups, labels):
    assert list(language_labels(groups).values()) == labels
