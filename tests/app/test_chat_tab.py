import gradio as gr
import pytest

from tests.support.resources import SMOL
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.tabs import chat
from toklab.app.ui.site import Site
from toklab.app.ui.tab import Tab
from toklab.features.finetune.chat import loader


@pytest.mark.slow
def test_the_first_visitor_of_a_public_server_does_not_wait_for_transformers(
    workspaces, real, monkeypatch
):
    opened, everyone = [], workspaces()
    everyone.store.offered = {SMOL: real(SMOL)}
    auto_tokenizer = loader.auto_tokenizer
    monkeypatch.setattr(loader, "auto_tokenizer", lambda *a: opened.append(a) or auto_tokenizer(*a))
    loader._opened.cache_clear()
    with gr.Blocks(analytics_enabled=False):
        chat.build(Tab(Site(everyone, [SMOL]), "chat"))
    assert len(opened) == 1
    messages = '[{"role": "user", "content": "List:\\n\\n1. tea"}]'
    visitor = Visitor(everyone.get("a"))
    shown, _ = chat._update(visitor, [SMOL], messages, "", "", ["own"], "", "plain", False)
    assert "AutoTokenizer rebuilds" in shown
    assert len(opened) == 1
