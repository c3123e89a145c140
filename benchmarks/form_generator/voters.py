"""The columns that identify the voter of a row."""

from dataclasses import dataclass, replace

from benchmarks.form_generator.draft import TESTER, Column

CALL_SIGNS = [
    *["Kilo", "Lima", "Tango", "Bravo", "Echo", "Delta", "Sierra"],
    *["Zulu", "Golf", "Hotel", "Foxtrot", "Quebec", "Yankee"],
]
IDENTITY_MODES = {
    "e-mail": 6,
    "typed name": 4,
    "name and e-mail": 1,
    "optional e-mail": 2,
    "some anonymous": 2,
    "no voter": 4,
    "e-mails switched on, with names": 1,
    "e-mails switched on": 0.7,
}
JUDGE_IDENTITY_MODES = {"e-mail": 2, "typed name": 8, "optional e-mail": 1, "some anonymous": 1}
MICROSOFT_IDENTITY_MODES = {"e-mail": 3, "typed name": 2, "some anonymous": 1, "no voter": 2}


@dataclass
class VoterColumns:
    """The columns about the voter."""

    platform_email: Column | None  # the addresses that the platform itself collects
    questions: list[Column]


def format_name(pattern, person):
    """Return an invented name in the format `pattern`, unique to `person`."""
    if person == TESTER:
        return "test"
    cycle, index = divmod(person, len(CALL_SIGNS))
    word = CALL_SIGNS[index]
    if cycle:
        word += " " + CALL_SIGNS[cycle - 1]
    return pattern.format(word=word, number=person + 1)


def build_voter_columns(draft):
    """Return the voter columns, and give each row that they leave unnamed a voter of its own."""
    modes = MICROSOFT_IDENTITY_MODES if draft.is_microsoft else IDENTITY_MODES
    mode = draft.choose_trait(JUDGE_IDENTITY_MODES if draft.kind == "judges" else modes)
    row_count = len(draft.people)
    addresses = [_format_address(person) for person in draft.people]
    voter_columns = VoterColumns(None, [])
    unnamed_rows = set()
    if mode in ("e-mail", "name and e-mail"):
        voter_columns.platform_email = Column(draft.choose_phrase("email"), addresses)
    if mode not in ("e-mail", "no voter", "e-mails switched on"):
        voter_columns.questions.append(_build_name_column(draft))
    if mode.startswith("e-mails switched on"):
        first_row = draft.random.randint(max(1, row_count // 4), row_count * 2 // 3)
        cells = [""] * first_row + addresses[first_row:]
        voter_columns.platform_email = Column(
            draft.phrases["email"][0], cells, added_at_row=first_row
        )
    if mode == "optional e-mail":
        voter_columns.questions.append(_build_optional_email_column(draft, addresses))
    elif mode == "some anonymous":
        unnamed_rows = _anonymize_some(draft, voter_columns.questions[0])
    elif mode in ("no voter", "e-mails switched on"):
        draft.anonymous_row_count = (
            voter_columns.platform_email.added_at_row if voter_columns.platform_email else row_count
        )
        unnamed_rows = set(range(draft.anonymous_row_count))
    for row, person in enumerate(draft.people):
        voter = f"row {row}" if row in unnamed_rows else f"person {person}"
        draft.votes[row] = [replace(vote, voter=voter) for vote in draft.votes[row]]
    return voter_columns


def _format_address(person):
    return "test@example.org" if person == TESTER else f"guest{person + 1}@example.org"


def _build_name_column(draft):
    is_judging = draft.kind == "judges"
    pattern = draft.choose_phrase("judges" if is_judging else "guest")
    names = [format_name(pattern, person) for person in draft.people]
    if draft.flip_coin(0.4, "untidy names"):
        for row, name in enumerate(names):
            if draft.flip_coin(0.15):
                names[row] = draft.random.choice([name.lower(), name.upper(), name + " "])
    return Column(draft.choose_header("judge" if is_judging else "name"), names)


def _build_optional_email_column(draft, addresses):
    """About half the people leave an address, and not on every row."""
    people_with_address = {person for person in sorted(set(draft.people)) if draft.flip_coin(0.5)}
    cells = []
    for person, address in zip(draft.people, addresses, strict=True):
        cells.append(address if person in people_with_address and draft.flip_coin(0.85) else "")
    return Column(draft.choose_header("optional_email"), cells)


def _anonymize_some(draft, names):
    """Remove some people's names from the column `names`, and return their row indexes."""
    people = sorted(set(draft.people) - {TESTER})
    anonymous_people = draft.random.sample(people, max(1, len(people) // 5))
    word = draft.random.choice([*draft.phrases["anonymous"], ""])
    draft.add_trait(f"unnamed as '{word}'")
    rows = {row for row, person in enumerate(draft.people) if person in anonymous_people}
    for row in rows:
        names.cells[row] = word
    return rows
