"""The columns that Google Forms and Microsoft Forms put first."""

from datetime import datetime, timedelta

from benchmarks.form_generator.draft import TESTER, Column
from benchmarks.form_generator.voters import format_name

MICROSOFT_TIMESTAMP_FORMATS = ["{m}/{d}/{y} {H}:{M}:{S}", "{Y}-{mm}-{dd} {HH}:{M}:{S}"]


def build_google_columns(draft, email_column):
    """Return the timestamp column, and `email_column` if addresses are collected."""
    pattern = draft.choose_phrase("stamps")
    timestamps = [_format_timestamp(draft, pattern, time) for time in _sample_times(draft)]
    time = Column(draft.choose_phrase("time"), timestamps)
    return [time, email_column] if email_column else [time]


def build_microsoft_columns(draft, email_column):
    """Return the ID, two times, address and name. Without sign-in the address is `anonymous`."""
    row_count = len(draft.people)
    pattern = draft.random.choice(MICROSOFT_TIMESTAMP_FORMATS)
    end_times = _sample_times(draft)
    start_times = [time - timedelta(seconds=40) for time in end_times]
    name = draft.choose_phrase("guest")
    cells = [
        [str(row + 1) for row in range(row_count)],
        [_format_timestamp(draft, pattern, time) for time in start_times],
        [_format_timestamp(draft, pattern, time) for time in end_times],
        email_column.cells if email_column else ["anonymous"] * row_count,
        [format_name(name, person) if email_column else "" for person in draft.people],
    ]
    return [Column(*column) for column in zip(draft.phrases["microsoft"], cells, strict=True)]


def _sample_times(draft):
    """Return a time for each row, in ascending order and within one day."""
    random = draft.random
    time = datetime(2026, random.randint(1, 12), random.randint(1, 28), random.randint(9, 14))
    max_gap_seconds = min(240, 8 * 3600 // len(draft.people))
    times = []
    for person in draft.people:
        time += timedelta(seconds=random.randint(0, max_gap_seconds))
        times.append(time - timedelta(hours=2) if person == TESTER else time)
    return times


def _format_timestamp(draft, pattern, time):
    morning, afternoon = draft.phrases["halves"]
    return pattern.format(
        Y=time.year,
        y=f"{time:%y}",
        m=time.month,
        mm=f"{time:%m}",
        d=time.day,
        dd=f"{time:%d}",
        H=time.hour,
        HH=f"{time:%H}",
        h=time.hour % 12 or 12,
        M=f"{time:%M}",
        S=f"{time:%S}",
        half=morning if time.hour < 12 else afternoon,
    )
