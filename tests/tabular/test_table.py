"""Size limits and array routines of tabs."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.tabular.clock import parse_time_zone
from talkrank.tabular.table import Tab, count_distinct


@given(st.lists(st.integers(-3, 3) | st.sampled_from([2**40, -(2**40)])))
def test_the_distinct_count_equals_the_size_of_a_set(keys):
    assert count_distinct(np.array(keys, int)) == len(set(keys))


@pytest.mark.parametrize(
    ("function", "code"),
    [
        (lambda: parse_time_zone("Mars"), "no_such_zone"),
        (lambda: Tab("Mars", lambda: [["a"] * 10_001]).get_columns(0), "tab_too_wide"),
        (lambda: Tab("Mars", lambda: [["a", "b"]] * 3).get_columns(0), "tab_too_long"),
    ],
)
def test_zone_and_size_errors_are_translated_into_japanese(function, code, monkeypatch):
    monkeypatch.setattr("talkrank.tabular.table.MAX_ROWS", 2)
    with pytest.raises(SetupError, match="Mars") as caught:
        function()
    assert caught.value.code == code
    assert re.fullmatch("「Mars」.+ください。", caught.value.format(MessageCatalog("ja")))
