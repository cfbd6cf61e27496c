"""The page: a header with the tabs, the shared picker, and one tab's content."""

from functools import partial
from importlib import import_module
from math import inf
from typing import Any

import gradio as gr

import toklab
from toklab.app import gradio_internals
from toklab.app.server import api
from toklab.app.server.opening import load_opening
from toklab.app.server.visitors.limits import MAX_PICKED, Limits
from toklab.app.server.visitors.workspace import Workspaces
from toklab.app.ui import picker
from toklab.app.ui.site import Site
from toklab.app.ui.tab import Tab
from toklab.display import page
from toklab.display.markup import Markup, tag

# Each job has the title that `toklab --help` gives it, and each tab a module in `tabs/`.
JOBS = {
    "Look at text": {"playground": "Playground"},
    "Choose a tokenizer": {
        "compare": "Compare",
        "leaderboard": "Leaderboard",
        "vocabulary": "Vocabulary",
    },
    "Prepare a fine-tune": {"chat": "Chat", "special": "Special tokens", "finetune": "Fine-tune"},
    "Make or change one": {"workshop": "Workshop"},
}
TABS = {name: label for tabs in JOBS.values() for name, label in tabs.items()}

_THEME_ICON = Markup(
    '<svg viewBox="0 0 20 20" width="18" height="18" aria-hidden="true"><circle cx="10" cy="10" '
    'r="7" fill="none" stroke="currentColor" stroke-width="1.5"/>'
    '<path d="M10 3a7 7 0 0 1 0 14z" fill="currentColor"/></svg>'
)


def build(workspaces: Workspaces) -> Any:
    trouble = load_opening(workspaces.store)
    site = Site(workspaces, list(workspaces.store.offered)[:MAX_PICKED])
    with gr.Blocks(title="toklab", analytics_enabled=False, fill_width=True) as blocks:
        with gr.Row(elem_id="tl-top"):
            header = gr.HTML(
                html_template=str(_header()),
                js_on_load="toklabApp.header(element, () => trigger('input'))",
                apply_default_css=False,
            )
        picker.build(site)
        if trouble:
            gr.HTML(str(page.scoped(trouble)), apply_default_css=False, elem_id="tl-trouble")
        with gr.Tabs(elem_id="tl-tabs") as tabs:
            for name, label in TABS.items():
                with gr.Tab(label, id=name, elem_id=f"tl-tab-{name}"):
                    import_module(f"toklab.app.tabs.{name}").build(Tab(site, name))
        gr.HTML(
            html_template=str(_footer(site.limits)),
            js_on_load="toklabApp.footer(element)",
            apply_default_css=False,
        )
        select = "() => ({__type__: 'update', selected: toklabApp.tab})"
        header.input(None, None, tabs, js=select)
        site.connect(blocks)
        api.build(workspaces)
    gradio_internals.hide_events(blocks, but=api.ROUTES)
    workspaces.forget_session = partial(gradio_internals.forget_session, blocks)
    return blocks


def _header() -> Markup:
    brand = [tag("span", "tok", class_="tl-c0"), tag("span", "lab", class_="tl-c1")]
    tabs = [_job_tabs(job, labels) for job, labels in JOBS.items()]
    link = tag("button", "Copy link", type="button", data_do="link")
    theme = tag(
        "button",
        _THEME_ICON,
        type="button",
        data_do="theme",
        aria_label="Switch between light and dark",
        title="Light or dark",
    )
    return tag(
        "header",
        tag("h1", brand, class_="tl-brand"),
        tag("div", tabs, role="tablist", aria_label="Tools"),
        tag("div", link, theme, class_="tl-tools"),
        class_="toklab tl-header",
    )


def _job_tabs(job: str, labels: dict[str, str]) -> Markup:
    buttons = [
        tag(
            "button",
            label,
            type="button",
            role="tab",
            data_tab=name,
            aria_controls=f"tl-tab-{name}",
            aria_description=job,
        )
        for name, label in labels.items()
    ]
    title = tag("span", job, aria_hidden="true")
    return tag("div", title, buttons, class_="tl-job-tabs", role="presentation")


def _footer(limits: Limits) -> Markup:
    clear = tag("button", "Clear my data", type="button", class_="tl-button", data_do="clear")
    return page.scoped(
        tag(
            "footer",
            tag("span", f"toklab {toklab.__version__}"),
            tag("span", _terms(limits)),
            tag("div", clear, class_="tl-clear"),
            class_="tl-footer",
        )
    )


def _terms(limits: Limits) -> str:
    idle = f"have been idle for {limits.idle_minutes:,g} minutes"
    until = "until you clear them or " + (idle if limits.idle_minutes < inf else "stop toklab")
    kept = f"Your uploads, tokenizers and results are kept for this browser alone, {until}."
    if not limits.public:
        return f"Runs on this machine, and nothing leaves it unless you push. {kept}"
    return (
        f"{kept} A busy server may drop results sooner. "
        f"Limits: {limits.text_characters:,.0f} characters a text, "
        f"{limits.upload_mb:,g} MB an upload, {limits.corpus_mb:,g} MB a corpus once unpacked, "
        f"{limits.download_mb:,g} MB a Hub download, {limits.vocabulary:,.0f} tokens a "
        f"vocabulary, {limits.regex_seconds:g} s a regex, {limits.job_seconds:,g} s to train "
        "or compare."
    )
