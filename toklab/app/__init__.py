"""The Gradio app: a shell with one tokenizer picker, and a module for each tab.

A tab module has `build(tab: Tab) -> None` (see `ui/tab.py`) and a line in `JOBS` (`ui/shell.py`).
It lays out Gradio components, and reaches the server only through `tab`, never through a Gradio
event with a Python function. In return its inputs and results survive a reload or a broken
connection, what is out of date is marked and cannot be downloaded, and nothing joins the public
API. Its styles and script, if any, are `static/NAME.css` and `.js`; those of views are loaded too.

    def build(tab: Tab) -> None:
        with tab.panel():                        # a quiet box for controls
            corpus = tab.corpus_picker(link="ranked_on")
            metric = gr.Radio(["Tokens", "Bytes"], value="Tokens", label="Metric")
        ranking = tab.result(_rank, [tab.picked, corpus], label="Ranking")
        table, save = tab.view(), gr.Button("Download")
        tab.live(_draw, [ranking, metric], table)
        tab.download(save, _export, ranking)
        tab.share(ranked_by=metric)

    def _rank(visitor, progress, names, corpus):
        text, uploaded = corpus.read(), corpus.is_users
        return run_on_corpus(visitor, rank, names, text, progress, uploaded=uploaded)

    def _draw(visitor, ranking, metric):
        return view.html(ranking, metric)

A function gets the `Visitor`, then `progress` if it is a job, then the values of its inputs. With a
keyword-only `event` parameter it also gets the `data-*` attributes of the element with
`data-action` that was clicked in a view (see `ui/buttons.py`). It returns one value for each
output: markup for a view (a plain string is text), True or False for a column, a value or
`gr.update` for a control. Its ToklabError and its notices are shown.

Tasks
    tab.live(fn, inputs, outputs, also=view.click)   Quick drawing. It reruns when an input changes,
        while the tab is visible. Messages go to the top of its first view.
    tab.result(fn, inputs, label=) -> input   Longer work that reruns when an input changes, with a
        progress bar and Cancel where it is called (or at `status=tab.status()`). It only computes.
        Give what it returns as an input to `live` and `download`, which then get the value for the
        settings on the screen, or do not run. An error, Cancel or None clears their outputs.
        With `button=` it runs only for the settings that the button was pressed with. A renamed
        chip relabels the value and computes nothing.
    tab.job(button, fn, inputs, outputs, label=)   Longer work on a click. Jobs run side by side, so
        each has its own status and its own views. Its views are marked once its inputs change.
    tab.download(button, fn, inputs)   A job that returns a file (`outputs.file_for_download`).
    tab.on(triggers, fn, inputs, outputs, errors=view)   One quick action.
    Pass `progress` on as `progress=`; it raises on Cancel or past the time limit. A job that
    returns all the same is shown as too late to cancel. Heavy or native work goes through
    `visitor.in_subprocess(fn, *args, progress=progress)`, and a pass over a corpus through
    `server.counting.run_on_corpus`, which decides by its size. Only those wait in a queue.

Inputs
    Any Gradio control. Give it a label: a reload and a link's list of omissions go by that.
    A `gr.Dropdown` has `filterable=False`, or else `allow_custom_value=True` and a function that
    answers for an unknown name. Otherwise Gradio drops what was typed without a word.
    tab.picked            The sources on the picker's chips, at most eight, once they have loaded.
    tab.choice(label, multiple=False, own=True, position=0)   A dropdown of the picked tokenizers,
        and with `own` the visitor's others. Its value is a source, named `visitor.label(source)`.
    tab.corpus_picker(default="udhr", link=key)   UDHR languages, samples or uploads. Its value's
        `.read()` is a Corpus within the limits, or None with `default="none"`.
    tab.files(label)      A tuple of Paths, ticked among all of the visitor's uploads.
    count_box(label, value)   A whole number, as `32,000` or `32k`. See `ui/numbers.py`.
    tab.token_box()       A field for a Hub token, never stored; give it to `visitor.hub_token`.
    InputGroup(components, combine)   Several controls as one value. A `result` reruns only if the
        `repr` of a value changes.
    tab.share(key=control)   Puts a control in links. Keys are unique across tabs.
    with tab.fold(title, link=key) as opened   A part that is closed at first; `opened` is an input.
    tab.reveal(control, {value: part})   Shows a part while the control holds that value.
    tab.controls |= {"vocab_size": "Vocabulary size"}   The label for each option that a message may
        name. Advice about any other option is left out.

The visitor
    visitor.sources(names)   For any function that takes tokenizers; failures stay beside results.
    visitor.tokenizer(name)  One Tokenizer. Never give a visitor's string to `load` or `Path`.
    visitor.keep(tokenizer, name=None) -> name   In a `job` or an `on`: it joins the picker and
        every `choice`, for this visitor only.
    visitor.preview(markup)  In a job: shows what it has found so far, under its progress bar.
    visitor.wait_for(future) In a job: waits for work that visitors share, and holds up nobody.
    visitor.hub_token(typed) The typed token, else their sign-in, else None (the stored token) for
        the owner; for a public visitor an error.
    visitor.read_datasets(ids, **options)   In a job: Hub data sets, within their rights and limits.
    visitor.require_owner(what)   Before anything that takes a path. A server that is not public
        still has public visitors, so `tab.limits` decides only how the page looks.
    visitor.limits           `.public`, `.check("vocabulary", n)`, `.regex_seconds` and more.
        The length of every text input is checked before a function runs.

For looks: `tab.panel()`, `tab.heading(title, lead)`, `gr.Radio` (drawn as a segmented control), one
`variant="primary"` button a step, `display/components.py`, and `ui/buttons.py`.
"""


def launch(*, host: str | None = None, port: int | None = None, public: bool = False) -> None:
    """Serve the app until interrupted, and print its link. A notebook also shows it in a frame.

    A browser that has opened the link is the owner: it can load paths and push with the stored
    Hub token. Anyone else who reaches the port is a public visitor.

    Args:
        host: The address to listen on. The default is 127.0.0.1, or every address on a Space.
        port: The port. The default is the first free one from 7860.
        public: Have no owner. This is automatic on a Space and beyond loopback.
    """
    from toklab.app.server.serve import serve

    serve(host=host, port=port, public=public)
