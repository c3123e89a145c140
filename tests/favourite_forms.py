"""A small event whose ratings do not separate its three best talks, and its closing question."""

from collections import Counter

from talkrank.config.sources import load_sources
from talkrank.engine.counts import VoteCounter
from talkrank.engine.setup import read_setup
from talkrank.persistence.state import StoredState
from talkrank.tabular.table import Tab, Workbook
from tests.helpers import make_email, make_timestamp

TALKS = ["Maps", "Salt, sand and glass", "Tides", "Welding"]
MAPS, SALT, TIDES, WELDING = TALKS
VOTER_COUNT = 24
PICKER_COUNT = 12
RATING_HEADER = ["Timestamp", "Email Address", "Which talk?", "How was it?"]
PLACE_HEADER = ["Your favourite talk", "Your second favourite", "Your third favourite"]
FIRST_FORM = "Form Responses 1"
SECOND_FORM = "Form Responses 2"


def get_score(voter, talk):
    if talk == WELDING:
        return 2 + voter % 3
    return 4 if voter % 4 == 3 else 5


def get_top_three(voter):
    """Return the picks of `voter`. Tides is everyone's favourite."""
    return [TIDES, SALT, MAPS] if voter % 3 else [TIDES, MAPS, SALT]


def make_rating_rows(header=RATING_HEADER, name=make_email):
    rows = [list(header)]
    for slot, talk in enumerate(TALKS):
        rows += [
            [make_timestamp(40 * slot + v), name(v), talk, get_score(v, talk)]
            for v in range(VOTER_COUNT)
        ]
    return rows


def make_closing_rows(header=PLACE_HEADER, answer=get_top_three, name=make_email):
    rows = [
        [make_timestamp(200 + voter), name(voter), *answer(voter)] for voter in range(PICKER_COUNT)
    ]
    return [["Timestamp", "Email Address", *header], *rows]


def make_form_with_pick_rows(header=PLACE_HEADER, answer=get_top_three):
    """Return one form whose closing section is submitted separately from any rating."""
    first, *rows = make_rating_rows()
    closing_rows = [
        [time, address, "", "", *rest]
        for time, address, *rest in make_closing_rows(header, answer)[1:]
    ]
    return [[*first, *header], *rows, *closing_rows]


def make_form_with_picks_on_last_ratings(header=PLACE_HEADER, answer=get_top_three):
    first, *rows = make_rating_rows()
    for voter in range(PICKER_COUNT):
        rows[-VOTER_COUNT + voter] += answer(voter)
    return [[*first, *header], *rows]


def make_wide_form(header=PLACE_HEADER, answer=get_top_three):
    rows = [
        ["Timestamp", "Email Address", *(f"Rate the talks [{title}]" for title in TALKS), *header]
    ]
    for voter in range(VOTER_COUNT):
        scores = [get_score(voter, talk) for talk in TALKS]
        rows.append(
            [
                make_timestamp(voter),
                make_email(voter),
                *scores,
                *(answer(voter) if voter < PICKER_COUNT else []),
            ]
        )
    return rows


def make_two_forms(second=None, first=None):
    return {FIRST_FORM: first or make_rating_rows(), SECOND_FORM: second or make_closing_rows()}


def build_setup(tabs, **settings):
    """Return the set-up for `tabs`: one form's rows, or rows by tab title."""
    tabs = tabs if isinstance(tabs, dict) else {FIRST_FORM: tabs}
    workbook_tabs = [
        Tab(title, rows.copy, number) for number, (title, rows) in enumerate(tabs.items())
    ]
    sources = load_sources({"method": "calibrated"} | settings, {}, None)
    setup = read_setup(Workbook(workbook_tabs), StoredState(), sources)
    if setup.errors:
        raise setup.errors[0].error
    return setup


def count_form(setup):
    counter = VoteCounter(setup)
    return counter.count(counter.main_input)


def count_tabs(tabs, **settings):
    return count_form(build_setup(tabs, **settings))


def build_tally(tabs, **settings):
    return count_tabs(tabs, **settings).tally


def count_picks_by_place(tally):
    """Return the number of picks for each (title, place)."""
    titles = [tally.talks[talk].title for talk in tally.picks.talk]
    return dict(Counter(zip(titles, tally.picks.place.tolist(), strict=True)))


def get_pick_warning_codes(tally):
    return [warning.code for warning in tally.warnings if warning.code.startswith("favourites")]


TOP_THREE = {(TIDES, 1): 12, (SALT, 2): 8, (MAPS, 2): 4, (MAPS, 3): 8, (SALT, 3): 4}
