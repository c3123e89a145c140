"""Reading CSV files: the Arrow path must equal the `csv` module."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.errors import SetupError
from talkrank.tabular.delimited import decode_text, parse_text_tab

cell_texts = st.text('ab5 ,;"\né話', max_size=4)


def has_code(code):
    return lambda error: error.code == code


def read_filled_cells(text):
    cells = {}
    for column in parse_text_tab("votes.csv", text).get_columns(0):
        assert column.values == list(dict.fromkeys(column.values[code] for code in column.codes))
        for row, code in zip(column.rows.tolist(), column.codes, strict=True):
            cells[row, column.index] = column.values[code].strip()
    return cells


@given(
    st.lists(
        st.lists(cell_texts, min_size=3, max_size=3) | st.lists(cell_texts, max_size=3), max_size=8
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_written_cells_round_trip(rows, line_end):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    writer.writerows([["voter", "talk", "score"], *rows])
    expected = {}
    for row_index, row in enumerate(rows, 1):
        expected |= {
            (row_index, column): cell.strip() for column, cell in enumerate(row) if cell.strip()
        }
    assert read_filled_cells(text.getvalue()) == expected


@pytest.mark.parametrize("title", ["Go", "Go, fast"])
def test_a_space_after_a_delimiter_is_skipped(title):
    (_, talk, score) = parse_text_tab(
        "a.csv", f'a,b,c\n1, "{title}", 5\n2,"{title}",5\n'
    ).get_columns(0)
    assert (talk.values, score.values) == ([title], ["5"])
    assert parse_text_tab("a.csv", "a,b\n1, 5\n2,5\n").get_columns(0)[1].values == ["5"]


def test_the_chunk_size_does_not_change_the_cells(monkeypatch):
    text = "voter,talk,comment\n" + "".join(f'{n},話{n % 7},"a\nb"\n' for n in range(200))
    expected = read_filled_cells(text)
    monkeypatch.setattr("talkrank.tabular.delimited.CHUNK_BYTES", 61)
    assert read_filled_cells(text) == expected
    assert len(expected) == 600
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert decode_text("a.csv", text.encode(encoding), "utf-8") == text
    with pytest.raises(SetupError, check=has_code("file_encoding_mismatch")):
        decode_text("a.csv", text.encode() + "話".encode()[:2], "utf-8")


def test_an_unknown_encoding_is_rejected():
    with pytest.raises(SetupError, match="klingon", check=has_code("unknown_encoding")):
        decode_text("a.csv", b"a,b", "klingon")


def test_a_file_past_the_row_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("talkrank.tabular.table.MAX_ROWS", 50)
    monkeypatch.setattr("talkrank.tabular.delimited.CHUNK_BYTES", 40)
    assert len(read_filled_cells("1,2\n" * 50)) == 98
    with pytest.raises(SetupError, check=has_code("tab_too_long")):
        read_filled_cells("1,2\n" * 51)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("later_cell", ['"fine"', "fine"])
def test_an_unbalanced_quote_is_rejected_among_multiline_cells(line_end, later_cell):
    lines = ["voter,talk,comment", *(f"{voter},A," for voter in range(40))]
    lines[3] += '"Good,\nand ""short"""'
    lines[38] += later_cell
    assert len(read_filled_cells(line_end.join(lines))) == 82
    lines[35] += '"great'
    with pytest.raises(SetupError, check=has_code("csv_unbalanced_quote")):
        read_filled_cells(line_end.join(lines))
