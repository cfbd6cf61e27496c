"""A typed count is read as it is meant, or refused."""

import pytest

from toklab.app.ui.numbers import count_box
from toklab.core import rates
from toklab.core.errors import ToklabError
from toklab.core.rates import prices


@pytest.mark.parametrize("typed", ["32000", "32,000", "32.000", " 32 000 ", "32k", "32K"])
def test_the_usual_ways_to_write_a_count(typed):
    assert count_box("Size", 8).combine(None, typed) == 32_000


@pytest.mark.parametrize("typed", ["2,5", "2.5", "8000,16000", "-3", "many", ""])
def test_anything_else_is_refused_by_the_name_of_its_box(typed):
    with pytest.raises(ToklabError, match="“Size” takes a whole number"):
        count_box("Size", 8).combine(None, typed)


def test_an_optional_box_may_be_empty():
    assert count_box("Size", placeholder="All").combine(None, " ") is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("32,768", [32_768]),
        ("32 768", [32_768]),
        ("262,144", [262_144]),
        ("1,048,576", [1_048_576]),
        ("8,000,16,000", [8_000, 16_000]),
        ("64,000,128,000", [64_000, 128_000]),
        ("8000,16k; 32.768", [8_000, 16_000, 32_768]),
        ("4,096, 8,192", [4_096, 8_192]),
        ("300,600,900", [300, 600, 900]),
        ("500,1k", [500, 1_000]),
        ("500 1000", [500, 1_000]),
        ("100, 200", [100, 200]),
    ],
)
def test_lists_of_sizes(typed, meant):
    assert rates.sizes("Sizes", typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("2.5", "2,50 €", "2.5M", "$2.50/M", "$2.50 / 1M tokens", "$2.50/MTok", "USD 2.50"),
        *("2.50 per million tokens", "2.50 a million", "$0.0025/1K", "0.0025 per 1,000 tokens"),
        *("2.50/1,000,000 tokens", "2.5e-6/token"),
    ],
)
def test_a_price_is_that_of_a_million_tokens(typed):
    assert prices(typed, ["a"]) == {"a": 2.5}


@pytest.mark.parametrize("typed", ["2.5k", "2.50/2M", "M", "$/M", "2.50/day", "2 3M"])
def test_a_price_of_unclear_meaning_is_refused(typed):
    with pytest.raises(ToklabError, match="price of a million"):
        prices(typed, ["a"])
