"""The Workshop's two ways out: a zip file and a push to the Hub."""

import re
import shutil
from pathlib import Path
from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs.workshop import parts
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.messages import Message
from toklab.core.progress import Advance
from toklab.display.components import folded, note
from toklab.display.markup import Markup, join, tag
from toklab.publish.hub import push
from toklab.publish.receipt import Pushed

_OPTIONS = {
    "private": "Private",
    "create_pr": "Pull request",
    "overwrite": "Replace existing files",
    "dry_run": "Dry run",
}


def build(tab: Tab) -> Any:
    """Returns the control that names the tokenizer to save."""
    tab.controls |= _OPTIONS | {"public": "“Private” unticked"}
    tab.heading("Take it with you", "A folder that AutoTokenizer opens with the same ids.")
    with tab.panel(elem_id="tl-workshop-take"):
        with gr.Row(elem_classes="tl-workshop-go"):
            chosen = tab.choice("Tokenizer to save", follows_edits=True)
            download = gr.Button("Download zip", scale=0, min_width=170)
        tab.download(download, archive, [chosen], label="Saving")
        with parts.fields():
            repo = gr.Textbox(
                label="Hub repository",
                placeholder="your-name/my-tokenizer",
                min_width=270,
                info="The files and a model card go in one commit.",
                max_lines=1,
            )
            token = tab.token_box()
        with gr.Row(elem_classes="tl-workshop-go"):
            choices = [(label, key) for key, label in _OPTIONS.items()]
            options = gr.CheckboxGroup(
                choices, value=["private"], label="Push options", show_label=False
            )
            button = gr.Button("Push to the Hub", scale=0, min_width=170)
        status, pushed = tab.status(), tab.view(elem_id="tl-workshop-pushed")
    tab.job(button, publish, [chosen, repo, token, options], pushed, label="Pushing", status=status)
    return chosen


def archive(visitor: Visitor, progress: Advance, chosen: str) -> Path:
    tok = visitor.tokenizer(chosen)
    name = re.sub(r"[^\w.+-]+", "-", tok.name.rpartition("/")[2])[:60].strip("-.") or "tokenizer"
    scratch = visitor.new_folder(private=True)
    try:
        tok.save(scratch / name)
        progress(1, 2)
        return Path(shutil.make_archive(str(visitor.new_folder() / name), "zip", scratch / name))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def publish(
    visitor: Visitor, progress: Advance, chosen: str, repo: str, typed: str, ticked: list[str]
) -> str:
    if not repo.strip():
        raise ToklabError("Name the repository to push to, as in your-name/my-tokenizer.")
    tok, options = visitor.tokenizer(chosen), {key: key in (ticked or ()) for key in _OPTIONS}
    is_anonymous = visitor.limits.public and not (typed.strip() or visitor.sign_in)
    token = False if options["dry_run"] and is_anonymous else visitor.hub_token(typed)
    scratch = visitor.new_folder(private=True)
    try:
        pushed = push(tok, repo.strip(), token=token, folder=scratch, progress=progress, **options)  # type: ignore[arg-type]
    except ToklabError as error:
        # The page keeps the tokenizer, and the server's folder is nothing a visitor can open.
        kept = "It is still here, and Download zip saves it."
        saved = f"The tokenizer stays saved in {scratch}."
        said = Message(error).parts
        reworded = [part.replace(saved, kept) if isinstance(part, str) else part for part in said]
        raise ToklabError(*reworded) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return _receipt(pushed)


def _receipt(pushed: Pushed) -> Markup:
    visibility = "private" if pushed.private else "public"
    repo = f"the {visibility} repo" if pushed.repo_seen else "the repo"
    files = ", ".join(f"{n} (replaced)" if n in pushed.replaced else n for n in pushed.files)
    what = ["the tokenizer ", tag("b", pushed.tokenizer), f", as {files}."]
    if pushed.url is None:
        would = [f"A push would put in {repo} {pushed.repo_id}: ", what]
        notes = [note(would, title="Dry run.")]
        deletes = "It would delete"
    else:
        is_request = "/discussions/" in pushed.url
        done = "Opened a pull request on" if is_request else "Pushed to"
        link = tag("a", pushed.repo_id, href=pushed.url, target="_blank", rel="noopener")
        notes = [note([f"{done} {repo} ", link, ": ", what], "good")]
        deletes = "Once merged, it deletes" if is_request else "It deleted"
    if pushed.removed:
        notes.append(note(f"{deletes} {', '.join(pushed.removed)}.", "warning"))
    if not pushed.repo_seen:
        notes.append(note(f"{pushed.unseen_note} Give a token to see which.", "warning"))
    return join([*notes, folded("The model card", tag("pre", pushed.card))])
