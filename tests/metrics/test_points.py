"""Text as code points, against `ord`."""

import pytest

from toklab.metrics import arrays


@pytest.mark.parametrize("longest", [0, arrays._LONGEST_STRING])
@pytest.mark.parametrize("text", ["", "a\0\0", "é🦒\ud800"])
def test_a_text_too_long_for_numpy_gets_the_same_points(monkeypatch, longest, text):
    monkeypatch.setattr(arrays, "_LONGEST_STRING", longest)
    assert arrays.points_of(text).tolist() == list(map(ord, text))
