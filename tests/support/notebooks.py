"""Run the notebooks in a real kernel.

`python -m tests.support.notebooks [NOTEBOOK ...]` stores fresh outputs in them. GitHub strips the
styles and scripts of a notebook, so each view and each Plotly figure is stored as a picture.
That needs Chromium, and fonts for Chinese and emoji.
"""

import base64
import io
import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
import plotly.io
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.resources import DATA, ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
PLOTLY = "application/vnd.plotly.v1+json"

_WIDTH, _MOST_HEIGHT, _SCALE = 960, 1400, 1.5


def execute(notebook, folder):
    """Run every cell with this Python, in `folder`. Nothing is ever pushed."""
    env = {name: value for name, value in os.environ.items() if name != "TOKLAB_NOTEBOOK_REPO"}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env.get("PATH", "")])
    env["TRANSFORMERS_NO_ADVISORY_WARNINGS"] = "1"
    if DATA is not None:
        vocabulary = DATA / "tokenmonster/vocabs/englishcode-32000-consistent-v1.vocab"
        env["TOKLAB_NOTEBOOK_TOKENMONSTER"] = str(vocabulary)
    client = NotebookClient(
        notebook,
        timeout=900,
        startup_timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(folder)}},
    )
    return client.execute(env=env)


def without_kernel(notebook, page):
    """Views become pictures, drawn on a browser's `page`. Progress bars go."""
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
            for output in cell.outputs:
                if markup := _markup(output.get("data", {})):
                    text = output.data.get("text/plain", "A Plotly figure")
                    output.data = {"image/png": _picture(page, markup), "text/plain": text}
                    output.metadata = {"image/png": {"width": _WIDTH}}
    return notebook


def _markup(data):
    if figure := data.get(PLOTLY):
        figure = {"data": figure["data"], "layout": figure["layout"]}
        return plotly.io.to_html(figure, full_html=False, config={"displayModeBar": False})
    return data["text/html"] if 'class="toklab' in data.get("text/html", "") else None


def _picture(page, markup):
    page.set_content(f'<body style="margin: 0"><div id="shown" style="padding: 8px">{markup}</div>')
    page.wait_for_function("[...document.querySelectorAll('.plotly-graph-div')].every(d => d.data)")
    box = page.locator("#shown").bounding_box()
    shot = page.screenshot(full_page=True, clip=box | {"height": min(box["height"], _MOST_HEIGHT)})
    small = io.BytesIO()
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "png")
    return base64.b64encode(small.getvalue()).decode()


def _is_progress(output):
    data = output.get("data", {})
    return WIDGET in data and "text/html" not in data


if __name__ == "__main__":
    executed = {}
    for path in sys.argv[1:] or NOTEBOOKS:
        with tempfile.TemporaryDirectory() as scratch:
            executed[path] = execute(nbformat.read(path, 4), scratch)
    with sync_playwright() as playwright:
        chromium = os.getenv("TOKLAB_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(
            viewport={"width": _WIDTH, "height": 600}, device_scale_factor=_SCALE
        )
        for path, notebook in executed.items():
            nbformat.write(without_kernel(notebook, page), path)
