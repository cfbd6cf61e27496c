import pytest
from playwright.sync_api import expect

from tests.features.finetune.undertrained.models import (
    GLITCH,
    NEVER_IN_UTF8,
    byte_model,
    rows_with_untrained,
)
from tests.features.make.workshop.toys import EMBED

pytestmark = pytest.mark.slow


def test_a_local_models_glitch_token_is_found(visit, start_app, tmp_path):
    folder = byte_model(tmp_path / "toy", {EMBED: rows_with_untrained([*NEVER_IN_UTF8, GLITCH])})
    page = visit(start_app(env={"TOKLAB_TOKENIZERS": str(folder)}), tab="workshop")
    page.get_by_role("button", name="Find tokens").click()
    result = page.locator("#tl-workshop-undertrained-result")
    expect(result.locator("tbody tr").first).to_contain_text("<b>glitch")
