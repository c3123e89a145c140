"""Schedules as Sessionize, pretalx and people write them, for `init` and for --talks."""

import re
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.config.talks import find_invalid_starts, read_talks_tab
from talkrank.emulator.event import LONG_HEADER
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.inference.schedule_columns import is_break
from talkrank.inference.schedule_file import read_talks_file
from talkrank.model.talks import Talk
from talkrank.scaffolding.forms import get_form_choice
from talkrank.tabular.table import Tab
from tests.helpers import (
    EXPECTED,
    get_ratings,
    make_email,
    make_long_rows,
    make_timestamp,
    write_csv,
    write_xlsx,
)


def read_schedule(rows, name="talks.csv"):
    name = write_xlsx(rows) if isinstance(rows, dict) else write_csv(rows, name)
    return read_talks_file(name, Path(name).read_bytes(), "utf-8")


def read_times(rows):
    return [(talk.title, talk.day, talk.start, talk.room) for talk in read_schedule(rows).talks]


PRETALX = [
    [
        *["ID", "Proposal title", "Proposal state", "Pending proposal state", "Session type"],
        *["Track", "Tags", "Abstract", "Duration", "Speaker IDs", "Speaker names", "Room"],
        *["Start", "End"],
    ],
    [
        *["AAAAAA", "Alpha", "confirmed", "", "Talk", "Web", "new\nlive", "One.\n\nTwo.", 30],
        *["S1\nS2", "Speaker 1\nSpeaker 2", "Hall"],
        *["2027-03-06T10:00:00-05:00", "2027-03-06T10:30:00-05:00"],
    ],
    [
        *["BBBBBB", "'-O3 explained", "accepted", "", "Talk", "Data", "", "", 30, "S3"],
        *["Speaker 3", "Lab", "2027-03-06T10:00:00-05:00", "2027-03-06T10:30:00-05:00"],
    ],
    ["CCCCCC", "Gamma", "rejected", "", "Talk", "Web", "", "", 30, "S4", "Speaker 4"],
    ["DDDDDD", "Delta", "submitted", "accepted", "Talk", "Web", "", "", 30, "S5", "Speaker 5"],
    ["EEEEEE", "Alpha", "withdrawn", "", "Talk", "Web", "", "", 30, "S1", "Speaker 1"],
    ["FFFFFF", "Zeta", "canceled", "", "Talk", "", "", "", 30, "S6", "Speaker 6"],
]


def test_a_pretalx_export_gives_the_talks_that_will_be_given():
    schedule_file = read_schedule(PRETALX)
    slot = {"start": "10:00-10:30", "day": "2027-03-06"}
    assert schedule_file.talks == [
        Talk("Alpha", (), "Speaker 1, Speaker 2", (), "Web", ("new", "live"), room="Hall", **slot),
        Talk("-O3 explained", speaker="Speaker 3", track="Data", room="Lab", **slot),
        Talk("Zeta", speaker="Speaker 6", status="withdrawn"),
    ]
    assert (schedule_file.rejected_titles, schedule_file.unconfirmed_titles) == (
        ["Gamma", "Delta"],
        ["-O3 explained"],
    )
    assert schedule_file.unused_columns == ["Pending proposal state", "Abstract", "Speaker IDs"]


SESSIONS = ["Session Id", "Title", "Owner", "Owner Email", "Room", "Scheduled At"]
SESSIONS += ["Scheduled Duration"]
ALPHA = [1, "Alpha", "Speaker 1", make_email(1), "Hall", datetime(2027, 3, 6, 10), 45]
BETA = [2, "Beta", "Speaker 3", make_email(3), "Lab", datetime(2027, 3, 6, 10), 20]
EXPECTED_TALKS = [
    Talk(
        "Alpha",
        (),
        "Speaker 1, Speaker 2",
        (make_email(1), make_email(2)),
        "",
        (),
        "competing",
        "10:00-10:45",
        "Hall",
        "2027-03-06",
    ),
    Talk(
        "Beta", (), "Speaker 3", (make_email(3),), start="10:00-10:20", room="Lab", day="2027-03-06"
    ),
]


def test_sessionizes_row_for_each_speaker_makes_one_talk():
    rows = [[*SESSIONS, "Speaker Id", "FirstName", "LastName", "Email", "TagLine"]]
    for session, number in ((ALPHA, 1), (BETA, 3), (ALPHA, 2)):
        rows.append([*session, f"id{number}", "Speaker", number, make_email(number), "Engineer"])
    schedule_file = read_schedule({"Accepted sessions and speakers": rows})
    assert (schedule_file.talks, schedule_file.merged_titles) == (EXPECTED_TALKS, ["Alpha"])


def test_a_workbook_gives_its_accepted_sessions_with_addresses_from_its_speakers():
    header = [*SESSIONS, "Speakers"]
    speakers = [["Speaker", n, make_email(n)] for n in (1, 2, 3)]
    schedule_file = read_schedule(
        {
            "Notes": [["Exported on Monday"]],
            "All sessions": [header, [9, "Gamma"]],
            "Accepted sessions": [header, [*ALPHA, "Speaker 1, Speaker 2"], [*BETA, "Speaker 3"]],
            "Accepted speakers": [["FirstName", "LastName", "Email"], *speakers],
        }
    )
    assert (schedule_file.talks, schedule_file.unused_tabs) == (
        EXPECTED_TALKS,
        ["Notes", "All sessions"],
    )


def test_the_owner_is_the_speaker_where_no_other_is_named():
    (talk,) = read_schedule([SESSIONS, ALPHA]).talks
    assert (talk.speaker, talk.speaker_emails) == ("Speaker 1", (make_email(1),))


def test_a_timetable_as_a_person_types_it():
    schedule_file = read_schedule(
        [
            ["Spring meetup programme"],
            [],
            ["Saturday, 6 March"],
            ["Time", "Room", "Talk", "Speaker", "Notes"],
            ["9:00", "", "Registration & coffee", "-"],
            ["9:30", "Hall", "Alpha", "Speaker 1"],
            ["", "Lab", "Beta", "Speaker 2", "needs audio"],
            ["12:00", "", "Lunch (sponsored)", "All"],
            ["Sunday, 7 March"],
            ["Time", "Room", "Talk", "Speaker", "Notes"],
            ["9:30", "Hall", "Coffee", "Speaker 3"],
            ["", "Lab", "Panel"],
        ]
    )
    assert [(talk.title, talk.day, talk.start) for talk in schedule_file.talks] == [
        ("Alpha", "Saturday, 6 March", "09:30"),
        ("Beta", "Saturday, 6 March", "09:30"),
        ("Coffee", "Sunday, 7 March", "09:30"),
        ("Panel", "Sunday, 7 March", "09:30"),
    ]
    assert schedule_file.inherited_start_titles == ["Beta", "Panel"]
    assert schedule_file.break_titles == ["Registration & coffee", "Lunch (sponsored)"]
    assert (schedule_file.speakerless_titles, schedule_file.unused_columns) == (
        ["Panel"],
        ["Notes"],
    )


def test_a_date_above_the_header_or_a_tabs_name_never_replaces_a_talks_own():
    rows = [["Title", "Start", "Duration"], ["A", "2027-03-06 10:00", "30.0"], ["B", "11:00"]]
    first_talk = ("A", "2027-03-06", "10:00-10:30", "")
    assert read_times([["2026-12-01"], *rows]) == [first_talk, ("B", "", "11:00", "")]
    assert read_times({"Day 1": rows}) == [first_talk, ("B", "Day 1", "11:00", "")]


def test_a_japanese_timetable():
    rows = [["時間", "会場", "発表タイトル", "登壇者"], ["13:00〜13:10", "A", "オープニング"]]
    rows += [["13:10〜13:40", "A", "型の話", "発表者1"], ["", "B", "休憩の科学", "発表者2"]]
    rows.append(["13:40〜", "", "休憩（10分）"])
    assert read_times(rows) == [
        ("型の話", "", "13:10-13:40", "A"),
        ("休憩の科学", "", "13:10-13:40", "B"),
    ]


def test_a_tab_a_day_is_one_list_and_a_tab_of_rejected_talks_is_no_part_of_it():
    header = ["Start", "End", "Title"]
    tabs = {"Day 1": [header, [time(10), time(10, 30), "A"]], "Rejected": [header, ["", "", "C"]]}
    tabs["Day 2"] = [[*header, "Room"], [time(12, 45), "1:15", "B", "Lab"]]
    assert read_times(tabs) == [
        ("A", "Day 1", "10:00-10:30", ""),
        ("B", "Day 2", "12:45-13:15", "Lab"),
    ]


def test_a_day_that_is_typed_beside_a_break_or_once_a_slot_holds_below():
    header = ["Date", "Time", "Room", "Title"]
    one, two = date(2027, 3, 6), date(2027, 3, 7)
    by_day = [[one, "9:00", "", "Doors open"], [None, "10:00", "Hall", "A"]]
    by_day += [[None, None, "Lab", "B"], [two, "10:00", "Hall", "C"], [None, "11:00", "Hall", "D"]]
    by_slot = [[one, "10:00", "Hall", "A"], [None, None, "Lab", "B"]]
    by_slot += [[two, "10:00", "Hall", "C"], [two, "11:00", "Hall", "D"]]
    for rows in (by_day, by_slot):
        assert read_times({"Sheet1": [header, *rows]}) == [
            ("A", "2027-03-06", "10:00", "Hall"),
            ("B", "2027-03-06", "10:00", "Lab"),
            ("C", "2027-03-07", "10:00", "Hall"),
            ("D", "2027-03-07", "11:00", "Hall"),
        ]


@pytest.mark.parametrize(
    "above",
    [
        [["A", "10:00", "Hall"], ["B", "10:00", "Yard"]],  # here times are typed on every row
        [["A", "10:00", "Lab"]],  # the room is taken
    ],
)
def test_a_talk_that_has_no_time_yet_is_not_given_its_neighbours(above):
    assert (
        read_schedule([["Title", "Start", "Room"], *above, ["C", "", "Lab"]]).talks[-1].start == ""
    )


def test_a_room_that_is_typed_once_holds_for_its_block():
    rows = [["Hall", "9:00", "A"], ["", "10:00", "B"], ["Lab", "9:00", "C"], ["", "10:00", "D"]]
    header = ["Room", "Start", "Title"]
    assert [talk.room for talk in read_schedule([header, *rows]).talks] == [
        "Hall",
        "Hall",
        "Lab",
        "Lab",
    ]
    assert [talk.room for talk in read_schedule([header, *rows[:3]]).talks] == ["Hall", "", "Lab"]


def test_a_talk_that_is_given_twice_is_one_talk_with_two_slots():
    rows = [["Title", "Speaker", "Start"], ["A", "Speaker 1", "9:00"], ["A", "Speaker 1", "14:00"]]
    assert read_schedule(rows).talks == [Talk("A", speaker="Speaker 1", start="09:00; 14:00")]


@pytest.mark.parametrize(
    ("days", "start"),
    [(["Sat", "Sun"], "Sat 09:00; Sun 09:00"), (["Tutorials", "Finals"], "09:00; 09:00")],
)
def test_the_same_start_on_two_days_is_two_slots(days, start):
    rows = [["Title", "Speaker", "Start", "Day"], *(["A", "Kim", "9:00", day] for day in days)]
    assert read_schedule(rows).talks == [Talk("A", speaker="Kim", start=start)]


def test_vague_headers_are_used_only_where_their_cells_agree():
    schedule_file = read_schedule(
        [["Session", "Title", "Time", "State"], [1, "A", 20, "Ohio"], [2, "B", 5, ""]]
    )
    assert schedule_file.talks == [Talk("A"), Talk("B")]
    assert schedule_file.unused_columns == ["Session", "Time", "State"]


def test_a_row_that_its_type_calls_a_service_session_is_no_talk():
    rows = [["Title", "Type", "isServiceSession"], ["A", "Talk", "FALSE"], ["Raffle", "", "TRUE"]]
    assert read_schedule([*rows, ["Walk", "Break"]]).break_titles == ["Raffle", "Walk"]


@pytest.mark.parametrize(
    "rows",
    [
        [["Lunch"], ["Project"], ["Day 1"]],
        [["Title"], ["Lunch"], ["Project"], ["Day 1"]],
        [["Title", "Aliases", "Start"], ["Lunch", "", "9:00"], ["Project"], ["Day 1"]],
    ],
)
def test_in_a_plain_list_and_in_our_own_tab_every_title_is_a_talk(rows):
    assert [talk.title for talk in read_schedule(rows).talks] == ["Lunch", "Project", "Day 1"]


def test_with_one_column_commas_and_semicolons_belong_to_the_title():
    content = b'Title\nFast; safe\nOne, two\n"Three, four"\n'
    talks = read_talks_file("talks.csv", content, "utf-8").talks
    assert [talk.title for talk in talks] == ["Fast; safe", "One, two", "Three, four"]


@pytest.mark.parametrize("title", ["Break things", "Coffee at scale", "Open time", "受付AI"])
def test_a_title_that_only_mentions_a_break_is_none(title):
    assert not is_break(title)


@pytest.mark.parametrize(
    ("rows", "code", "detail"),
    [
        ([["Title", "Status"], ["A", "maybe"]], "schedule_unknown_status", 'talks!B2: "maybe"'),
        ([["Title", "Status"], ["A", "Nominated"]], "schedule_none_accepted", "talks.csv"),
        ([["Time", "Hall", "Lab"], ["9:00", "A", "B"]], "schedule_no_title_column", "talks.csv"),
        (
            [["Title", "Speaker"], ["", "Speaker 1"]],
            "schedule_invalid_talks",
            "talks!A2: this talk has no title",
        ),
        (
            [["Title", "Speaker", "ID"], ["A", "S1", 1], ["A", "S2", 2]],
            "schedule_invalid_talks",
            "already names",
        ),
        (
            [["Title", "Speaker", "Start"], ["A", "S1", "9:00"], ["A", "S2", "9:30"]],
            "schedule_invalid_talks",
            "already",
        ),
        ([["Title"], *([n] for n in range(20_001))], "schedule_too_many_rows", "20,000"),
    ],
)
def test_an_invalid_list_is_rejected_with_its_cause(rows, code, detail):
    with pytest.raises(SetupError, match=detail) as raised:
        read_schedule(rows)
    assert raised.value.code == code


def test_a_misspelt_header_is_rejected_with_the_closest_known_one():
    with pytest.raises(SetupError, match="Did you mean track"):
        read_schedule([["Title", "Trak"], ["A", "Web"]])


@given(st.permutations(range(len(PRETALX[0]))), st.sampled_from([",", ";", "\t"]))
def test_the_order_of_the_columns_and_the_delimiter_change_nothing(order, delimiter):
    padded = [row + [""] * (len(order) - len(row)) for row in PRETALX]
    name = write_csv([[row[n] for n in order] for row in padded], "moved.csv", delimiter=delimiter)
    assert (
        read_talks_file(name, Path(name).read_bytes(), "utf-8").talks
        == read_schedule(PRETALX).talks
    )


CELLS = ["", "", "Title", "Start", "Room", "Speaker", "End", "Day", "Day 1", "9:00", "25", "Lunch"]


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6))
def test_any_table_gives_titled_talks_or_a_clear_error(rows):
    try:
        talks = read_schedule(rows).talks
    except SetupError:
        return
    assert len({talk.title for talk in talks} - {""}) == len(talks) > 0


def test_init_says_what_it_did_not_use(run_cli):
    result = run_cli("init", write_csv(PRETALX, "talks.csv"))
    assert 'Columns not used: "Pending proposal state", "Abstract", "Speaker IDs".' in result.out
    assert 'not accepted: "Gamma", "Delta".' in result.out


SCHEDULE = [
    ["Proposal title", "Owner Email", "Time", "Room", "Track"],
    ["A", make_email(0), "10:00", "Hall", "Web"],
    ["B", "", "", "Lab", "Data"],
    ["C", "", "11:00", "Hall", "Web"],
]


@pytest.mark.parametrize("mechanism", ["flag", "variable", "toml", "zip"])
def test_a_download_is_counted_by_the_list_in_a_file(rank_json, monkeypatch, mechanism):
    votes = [[make_timestamp(n), make_email(n), "AB"[n % 2], 4, ""] for n in range(20)]
    votes += [[make_timestamp(60 + n), make_email(n), "C", 3, ""] for n in range(20)]
    votes += [
        [make_timestamp(99), make_email(1), "A", 5, ""],
        [make_timestamp(99), make_email(2), "Write-in", 5, ""],
    ]
    source = write_csv([LONG_HEADER, *votes])
    Path("event").mkdir()
    flags = ["--talks", write_csv(SCHEDULE, "event/talks.csv")]
    if mechanism == "variable":
        monkeypatch.setenv("TALKRANK_TALKS", flags.pop())
        flags = []
    elif mechanism == "toml":
        Path("event/talkrank.toml").write_text('talks = "talks.csv"')
        flags = ["--config", "event/talkrank.toml"]
    elif mechanism == "zip":
        with zipfile.ZipFile("votes.zip", "w") as archive:
            archive.write(source)
        source = "votes.zip"
    document = rank_json(source, *flags)
    reasons = sorted(vote["reason"] for vote in document["votes"]["set_aside_rows"])
    assert reasons == ["own_talk", "same_slot", "unknown_talk"]
    assert {talk["talk"]: talk["track"] for talk in document["talks"]}["B"] == "Data"


def test_a_talks_tab_overrides_the_file_with_a_warning(rank_json):
    name = write_xlsx(
        {"Talks": [["Title"], *zip(EXPECTED, strict=True)], "Answers": make_long_rows()}
    )
    document = rank_json(name, "--talks", write_csv(SCHEDULE, "talks.csv"))
    assert get_ratings(document) == list(EXPECTED.items())
    assert "--talks" in str(document["warnings"])


def test_a_file_of_talks_that_is_missing_stops_the_count(expect_error):
    assert "Cannot read nowhere.csv" in expect_error(
        write_csv(make_long_rows()), "--talks", "nowhere.csv"
    )


def test_an_invalid_time_in_the_file_gets_a_warning_with_its_cell(rank_json):
    name = write_csv([["Title", "Start"], *([title, "later"] for title in EXPECTED)], "talks.csv")
    document = rank_json(write_csv(make_long_rows()), "--talks", name)
    assert get_ratings(document) == list(EXPECTED.items())
    assert "talks!B2" in str(document["warnings"])


@pytest.mark.parametrize("title", ["Networking", "Reserve", "Lightning"])
def test_a_row_that_people_voted_for_is_a_talk(rank_json, title):
    main = parse_table(
        "Title|Speaker|Status / Networking / Lunch / Lunch / A|S1 / Reserve|S2|backup"
    )
    schedule = write_xlsx({"Main": main, "Extra": [["Title"], ["Lightning"]]})
    votes = [[make_timestamp(n), make_email(n), title, 5, "Lunch"] for n in range(9)]
    votes += [[make_timestamp(60 + n), make_email(n), "A", 3, ""] for n in range(9)]
    document = rank_json(write_csv([LONG_HEADER, *votes]), "--talks", schedule)
    assert [talk["talk"] for talk in document["talks"]] == [title, "A"]
    assert title in str(document["warnings"])


def test_a_sheet_without_a_talks_tab_gets_one_from_the_file(emulator, run_cli):
    assert run_cli("init", *emulator.flags, "--talks", write_csv(SCHEDULE, "talks.csv")).status == 0
    assert [row[7] for row in emulator.get_values("Talks")[1:]] == ["10:00", "10:00", "11:00"]


@pytest.mark.parametrize(
    "rows",
    [
        [["Title", "Status"], ["A", "maybe"]],
        [["Speaker"], ["S1"]],
        [["Title", "Trak"], ["A", "Web"]],
        [["Title", "Speaker"], ["", "S1"]],
        [["Title", "Aliases"], ["A", "b"], ["B"]],
        [["Title"], *([f"T{n}"] for n in range(2001))],
    ],
)
def test_every_error_in_the_talks_tab_is_translated_into_japanese(rows):
    with pytest.raises(SetupError) as raised:
        read_talks_tab(Tab("Talks", lambda: rows))
    message = raised.value.format(MessageCatalog("ja"))
    assert message.startswith("Talks!")
    assert not re.search("[a-z] [a-z]", message)


def parse_table(text):
    return [line.split("|") for line in text.split(" / ")]


@pytest.mark.parametrize("title", ["1-2", "007", "=SUM(A1)", "10:30", "+1; or not"])
def test_votes_in_the_forms_spelling_count_with_the_same_schedule(rank_json, title):
    schedule = write_csv([["Title", "Speaker"], [title, "S1"], ["Beta", "S2"]], "talks.csv")
    choice = get_form_choice(Talk(title))
    votes = [[make_timestamp(n), make_email(n), choice, 5, ""] for n in range(9)]
    votes += [[make_timestamp(60 + n), make_email(n), "Beta", 3, ""] for n in range(9)]
    document = rank_json(write_csv([LONG_HEADER, *votes]), "--talks", schedule)
    assert choice != title
    assert [talk for talk, _ in get_ratings(document)] == [title, "Beta"]
    assert document["votes"]["set_aside_rows"] == []


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("10:00|11:30|1:00|1.30|5:00-5:45", "10:00|11:30|13:00|13:30|17:00-17:45"),
        ("9:00|5:00|9:00|2:00", "09:00|17:00|09:00|14:00"),  # room by room
        ("1:00|2:00", "13:00|14:00"),
        ("10:00|01:00:00", "10:00|13:00"),  # as a spreadsheet keeps it
        ("6:30|7:15|8:00", "18:30|19:15|20:00"),
        ("6:30|8:00|11:00|1時半", "06:30|08:00|11:00|13:30"),
        ("23:00|1:00|4:00|7:00", "23:00|01:00|04:00|07:00"),
        ("10:00|1:00 am|午前2時", "10:00|01:00|02:00"),
        ("14:00|02:00", "14:00|02:00"),
        ("2027-03-06 10:00|2027-03-06 01:00", "10:00|01:00"),
    ],
)
def test_a_time_without_am_or_pm_is_read_by_the_day_around_it(typed, expected):
    rows = [[f"Talk {number}", start] for number, start in enumerate(typed.split("|"))]
    assert (
        "|".join(talk.start for talk in read_schedule([["Title", "Start"], *rows]).talks)
        == expected
    )


def test_the_talks_tab_takes_shorthand_too_but_keeps_a_night_that_init_wrote():
    rows = parse_table("Title|Start|Room / A|10:00|Hall / B|1:00|〃 / C|同上|Lab / D|02:00|Lab")
    tab = Tab("Talks", lambda: rows)
    slots = [f"{talk.start} {talk.room}" for talk in read_talks_tab(tab)]
    assert slots == ["10:00 Hall", "13:00 Hall", "13:00 Lab", "02:00 Lab"]
    assert find_invalid_starts(tab) == []


@pytest.mark.parametrize("mark", ["〃", '"', "”", "''", "同上", "Ditto", "↑"])
def test_a_ditto_mark_repeats_the_cell_above(mark):
    rows = parse_table(
        "Day|Time|Room|Title / Sat|10:00|Hall|A / *|*|Lab|B / *|11:00|*|C / *||Hall|D"
    )
    assert read_times([[cell.replace("*", mark) for cell in row] for row in rows]) == [
        ("A", "Sat", "10:00", "Hall"),
        ("B", "Sat", "10:00", "Lab"),
        ("C", "Sat", "11:00", "Lab"),
        ("D", "Sat", "11:00", "Hall"),
    ]


def test_unescaped_ditto_marks_in_a_csv_are_rejected():
    content = b'Time,Room,Title\n10:00,Hall,A\n11:00,",B\n12:00,",C\n'
    with pytest.raises(SetupError, match="B3: ") as raised:
        read_talks_file("talks.csv", content, "utf-8")
    assert raised.value.code == "schedule_lone_quote"


@pytest.mark.parametrize(
    "text",
    [
        "Time|Room|Title|Time|Room|Title / 9:00|Hall|A|9:00|Lab|B",
        "|Hall||Lab / Time|Title|Speaker|Title|Speaker / 9:00|A|S1|B|S2",
        "Time|Talk 1|Room 1|Talk 2|Room 2 / 9:00|A|Hall|B|Lab",
        "Time|Room|Title / 9:00|Hall|A / Title|Time|Room / B|9:00|Lab",
    ],
)
def test_every_table_on_a_tab_is_read(text):
    assert read_times(parse_table(text)) == [("A", "", "09:00", "Hall"), ("B", "", "09:00", "Lab")]
    assert read_schedule(parse_table(text)).unused_columns == []


def test_a_room_may_head_its_talks():
    rows = parse_table("Time|Title / Room 1 / 9:00|A / Room 2 / 9:00|B")
    assert [talk.room for talk in read_schedule(rows).talks] == ["Room 1", "Room 2"]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Name|Title|Company|Talk / S1|CTO|X|A / S2|Designer|Y|B", "Talk"),
        ("Title|Speaker|Talk title / CTO|S1|A / Designer|S2|B", "Talk title"),
        ("Title|Name|Topic / Dr|S1|A / Prof.|S2|B", "Topic"),
        ("Session|Topic / Morning|A / Afternoon|B", "Topic"),
        ("Session|Topic / Session 1|A / Session 2|B", "Topic"),
        ("Session title|Title / Oceans|A / Oceans|B", "Title"),
        ("Speaker|Title|Topic / S1|A|Web / S2|B|Web", "Title"),
        ("Speaker|Title|Talk / S1|A|https://example.org/1 / S2|B|https://example.org/2", "Title"),
    ],
)
def test_the_titles_are_in_the_column_whose_cells_are_titles(run_cli, text, header):
    result = run_cli("init", write_csv(parse_table(text), "talks.csv"))
    assert f'Titles, from the column "{header}": "A", "B".' in result.out


@pytest.mark.parametrize(
    ("text", "code", "detail"),
    [
        (
            "Speaker|Title|Topic / S1|CTO|A / S2|Designer|B",
            "schedule_ambiguous_titles",
            '"Title" or "Topic"',
        ),
        (
            "Session|Topic / Oceans|A / Insects|B",
            "schedule_ambiguous_titles",
            '"Session" or "Topic"',
        ),
        (
            "Speaker|Title|Company|Title / S1|CTO|X|A",
            "schedule_uneven_tables",
            '2 columns headed "Title"',
        ),
        ("Session|What / Morning|A / Afternoon|B", "schedule_no_titles", '"Session"'),
        ("Session|What / Oceans|A / Oceans|B", "schedule_invalid_talks", 'column "Session"'),
        ("Title|Room / A|〃", "schedule_ditto_at_top", "B2: "),
        ("Title|Speaker / TBA|S1 / TBA|S2", "schedule_invalid_talks", "a title of its own"),
    ],
)
def test_an_ambiguous_schedule_is_rejected(text, code, detail):
    with pytest.raises(SetupError, match=detail) as raised:
        read_schedule(parse_table(text))
    assert raised.value.code == code


@pytest.mark.parametrize("word", ["TBA", "t.b.d.", "[TBC]", "To be announced", "（未定）", "???"])
def test_a_placeholder_is_no_talk_speaker_or_room(word):
    schedule_file = read_schedule(
        [["Title", "Speaker", "Room"], [word, word, "Hall"], ["A", word, word]]
    )
    assert (schedule_file.talks, schedule_file.placeholder_titles) == ([Talk("A")], [word])
    assert read_schedule([["A"], [word]]).talks == [Talk("A")]


def test_a_number_makes_a_break_a_talk_and_the_hosts_do_not():
    schedule_file = read_schedule(
        parse_table("Title|Speaker / Networking 101| / Break 2| / Welcome|Organizers")
    )
    assert (schedule_file.talks, schedule_file.break_titles) == (
        [Talk("Networking 101")],
        ["Break 2", "Welcome"],
    )


@pytest.mark.parametrize(
    "text",
    [
        "Time|Room|Title / 9:00|Hall|A / TBD|Hall|B / |Lab|C",
        "Time|Room|Track|Title / 9:00|Hall|Web|A / ||Data|C",
    ],
)
def test_only_a_talk_that_inherited_a_time_is_reported_as_such(text):
    schedule_file = read_schedule(parse_table(text))
    assert (schedule_file.talks[-1].start, schedule_file.inherited_start_titles) == ("", [])
