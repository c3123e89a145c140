"""Finding and reading control tabs through their declarations."""

from collections import Counter

import pytest

from talkrank.config.control_tabs import read_control_data
from talkrank.config.settings import Settings
from talkrank.config.tab_spec import (
    COMMENTS_TAB,
    CONTROL_TABS,
    FINAL_PRIZES_TAB,
    REVIEW_TAB,
    ColumnSpec,
    TabSpec,
)
from talkrank.errors import ErrorCollector, SetupError
from talkrank.i18n.catalog import LANGUAGES
from talkrank.scaffolding.tabs import build_missing_tabs
from talkrank.tabular.table import Tab, Workbook

JUDGES_TAB = TabSpec(
    "judges",
    "Judges",
    "審査員",
    is_added_by_init=True,
    spare_row_count=5,
    columns=[
        ColumnSpec("name", "Judge", "審査員", 120, "juror", is_required=True),
        ColumnSpec("absent", "Absent", "欠席", 60, is_required=True, is_checkbox=True),
    ],
)


@pytest.fixture
def _declare_judges_tab():
    CONTROL_TABS.append(JUDGES_TAB)
    yield
    CONTROL_TABS.remove(JUDGES_TAB)


def make_tab(title, rows, tab_id=1):
    return Tab(title, lambda: rows, tab_id)


def read_tabs(*tabs, tab_ids=None):
    """Return the ControlData, and the location and code of each error."""
    errors = ErrorCollector()
    control = read_control_data(Workbook(list(tabs)), tab_ids or {}, (), errors)
    return control, [(error.diagnostic.location, error.code) for _, error in errors.errors]


@pytest.mark.usefixtures("_declare_judges_tab")
@pytest.mark.parametrize(
    ("title", "header", "tab_ids"),
    [("judges", "Juror", {}), ("Panel", "Juror", {"judges": 1}), ("Panel", "Judge", {})],
    ids=["title", "id", "headers"],
)
def test_a_declared_tab_is_found_read_and_excluded_from_the_responses(title, header, tab_ids):
    tab = make_tab(title, [["x", " Ann "], ["Absent", header], ["", "Bob"]])
    votes = make_tab("Votes", [["Talk", "Score"]], 2)
    control, errors = read_tabs(votes, tab, tab_ids=tab_ids)
    assert (control.other_tabs, control.tab_ids, errors) == ([votes], {"judges": 1}, [])
    assert [
        (record.get_text("name"), record.is_checked("absent"), record.locate("name"))
        for record in control.read_records(JUDGES_TAB)
    ] == [("Ann", True, f"{title}!B1"), ("Bob", False, f"{title}!B3")]


@pytest.mark.usefixtures("_declare_judges_tab")
def test_init_adds_a_declared_tab_with_its_validations():
    control, _ = read_tabs()
    missing = build_missing_tabs(
        control,
        Settings(language="ja"),
        [],
        lambda: ([], []),
        add_prizes=False,
        may_choose_method=False,
    )
    assert [tab.title for tab, _ in missing] == ["Talks", "Settings", "審査員"]
    assert missing[-1].tab.rows == [["審査員", "欠席"]]
    (checkbox,) = missing[-1].tab.validations
    assert (checkbox.column, checkbox.row_count, checkbox.choices) == (1, 5, ())


def test_a_tab_without_a_required_column_is_an_error_at_its_first_cell():
    with pytest.raises(SetupError) as caught:
        JUDGES_TAB.read_records(make_tab("Judges", [["Judge"], ["Ann"]]))
    assert (caught.value.code, caught.value.diagnostic.location) == ("missing_column", "Judges!A1")


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("spec", [*CONTROL_TABS, FINAL_PRIZES_TAB], ids=lambda spec: spec.role)
def test_a_blank_tab_is_recognized_by_its_headers_alone(spec, language):
    tab = make_tab("Renamed", spec.build_blank_tab(language).rows)
    assert list(spec.read_table(tab)[0].columns) == list(spec.get_headers(language))
    control, errors = read_tabs(tab)
    assert (control.tabs, errors) == ({spec.role: tab} if spec in CONTROL_TABS else {}, [])


@pytest.mark.parametrize(
    ("mark", "is_hidden", "is_approved"),
    [("TRUE", True, True), ("○", True, True), ("faux", False, False), ("maybe", True, False)],
)
def test_an_unknown_mark_hides_a_comment_but_approves_no_ballot(mark, is_hidden, is_approved):
    for spec, key, expected in (
        (COMMENTS_TAB, "hide", is_hidden),
        (REVIEW_TAB, "choice", is_approved),
    ):
        rows = spec.build_blank_tab("en", [{key: mark}]).rows
        (record,) = spec.read_records(make_tab("Tab", rows))
        assert record.is_checked(key) is expected


def test_every_error_is_collected_with_its_cell():
    control, errors = read_tabs(
        make_tab("Settings", [["method", "best"], ["event", "Meetup"], ["interval", 5.0]]),
        make_tab("Talks", [["Title", "Status"], ["A", "late"], ["a"]], 2),
        make_tab("Prizes", [["Prize", "Places"], *([f"P{n}"] for n in range(51))], 3),
    )
    assert control.settings == {"event": "Meetup"}
    assert errors == [
        ("Settings!B1", "invalid_value"),
        ("Settings!A3", "not_from_sheet"),
        ("Talks!B2", "talks_bad_status"),
        ("Talks!A3", "talks_same_title"),
        ("Prizes!A52", "prizes_too_many"),
    ]


def test_each_control_tab_is_parsed_once_a_cycle(emulator, monkeypatch):
    emulator.spreadsheet.add_tab("Settings", [["method", "mean"]])
    emulator.spreadsheet.add_tab("Talks", [["Title"], ["Alpha"], ["Beta"], ["Gamma"], ["Delta"]])
    emulator.spreadsheet.add_tab("Prizes", [["Prize", "Places"], ["Best", 1]])
    parse_counts = Counter()
    read_table = TabSpec.read_table

    def count_and_read(spec, *arguments):
        parse_counts[spec.role] += 1
        return read_table(spec, *arguments)

    monkeypatch.setattr(TabSpec, "read_table", count_and_read)
    emulator.create_cycle().run()
    assert parse_counts == {"settings": 1, "talks": 1, "prizes": 1}
