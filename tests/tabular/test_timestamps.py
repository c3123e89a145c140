"""Parsing timestamp cells, one at a time and in batches."""

import math
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from talkrank.tabular.clock import to_local_seconds
from talkrank.tabular.timestamps import parse_timestamp, parse_timestamps

TIMESTAMPS = {
    "8/18/2015 12:10:52": ("2015-08-18 12:10:52", None),
    "28/04/2026 20:47:59": ("2026-04-28 20:47:59", None),
    "2021/11/29 19:47:32": ("2021-11-29 19:47:32", None),
    "07.02.2025 00:13:31": ("2025-02-07 00:13:31", None),
    "2023/01/31 11:20:20 AM PST": ("2023-01-31 11:20:20", -8),
    "2024/02/12 11:18:06 PM GMT+5:30": ("2024-02-12 23:18:06", 5.5),
    "2024/10/28 2:53:02 PM MEZ": ("2024-10-28 14:53:02", 1),
    "2022/03/21 12:08:00 PM UTC+1": ("2022-03-21 12:08:00", 1),
    "2020/06/23 12:37:01 a.\u00a0m. GMT-5": ("2020-06-23 00:37:01", -5),
    "2020/06/23 1:37:01 p.\u202fm. GMT-5": ("2020-06-23 13:37:01", -5),
    "2020/06/23 1:37:01 p.Â\u00a0m. GMT-5": ("2020-06-23 13:37:01", -5),
    "2025/07/13 5:48:28 p.m. GMT-5": ("2025-07-13 17:48:28", -5),
    "2025/11/19 11:15:53 午前 GMT+9": ("2025-11-19 11:15:53", 9),
    "2022/09/28 5:01:11 오후 GMT+9": ("2022-09-28 17:01:11", 9),
    "2026. 10. 30 오후 11:59:00": ("2026-10-30 23:59:00", None),
    "2025/10/17 下午 3:27:57": ("2025-10-17 15:27:57", None),
    "06/18/17 11:12 PM": ("2017-06-18 23:12:00", None),
    "2026-03-14T10:00:00.500Z": ("2026-03-14 10:00:00.5", 0),
    "2026-03-14T10:00:00+09:00": ("2026-03-14 10:00:00", 9),
    "Mar 14, 2026 3:05 PM": ("2026-03-14 15:05:00", None),
    43831.5: ("2020-01-01 12:00:00", None),
    "43831.5": ("2020-01-01 12:00:00", None),
    datetime(2026, 1, 2, 3, tzinfo=UTC): ("2026-01-02 03:00:00", 0),
}


@pytest.mark.parametrize(("cell", "expected"), TIMESTAMPS.items())
def test_timestamps_are_parsed_in_every_format(cell, expected):
    parsed = parse_timestamp(cell)
    assert {s for s in parsed[:2] if not math.isnan(s)} == {
        to_local_seconds(datetime.fromisoformat(expected[0]), None)
    }
    assert (None if math.isnan(parsed.offset) else parsed.offset / 3600) == expected[1]


@given(
    st.sampled_from(
        ["2026-03-14 09", "3/4/2026 12", "14.3.2026 23", "3/14/2026 ", "x", "1時05分1"]
    ),
    st.sampled_from(["", " PM GMT+5:30", ".25Z", ".1", "5", " 午後", ":10", " 14 Mar 2026 10:00"]),
    st.lists(st.tuples(st.integers(0, 61), st.integers(0, 61)), min_size=3, max_size=9),
)
def test_batch_parsing_equals_parsing_each_cell(prefix, suffix, times):
    cells = [f"{prefix}:{minute:02}:{second:02}{suffix}" for minute, second in times]
    cells += [46000.5, datetime(2026, 3, 14), "2026-03-14 09:30", "soon"]
    expected = [parse_timestamp(cell)[:3] for cell in cells]
    assert_allclose(parse_timestamps(cells), expected, rtol=0, atol=1e-6)
