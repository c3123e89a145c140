"""Summarizes the list of talks that `init` read, for the organizer."""

from collections.abc import Sequence

from talkrank.i18n.catalog import MessageCatalog
from talkrank.inference.schedule_columns import is_placeholder
from talkrank.inference.schedule_file import TalksFile
from talkrank.text import quote, to_display_text

MAX_LISTED_ITEMS = 12  # titles or cells in one line
SAMPLE_TITLE_COUNT = 3  # enough to show that the wrong column was read


def describe_talks_file(file: TalksFile) -> list[str]:
    """Return a line for each kind of row, column or tab in `file` that was omitted or guessed."""
    titles = [talk.title for talk in file.talks]
    noun = "columns" if len(set(file.title_headers)) > 1 else "column"
    source = (
        f", from the {noun} {format_quoted_list(file.title_headers)}" if file.title_headers else ""
    )
    lines = [f"Titles{source}: {format_quoted_list(titles, SAMPLE_TITLE_COUNT)}."]
    if file.unused_columns:
        headers = dict.fromkeys(to_display_text(header, 40) for header in file.unused_columns)
        lines.append(f"Columns not used: {quote(*headers)}.")
    withdrawn = [talk.title for talk in file.talks if talk.status == "withdrawn"]
    items_by_label = {
        "Tabs not used": file.unused_tabs,
        "Left out as breaks or formalities": file.break_titles,
        "Left out as empty slots": file.placeholder_titles,
        "Left out, since they are not accepted": file.rejected_titles,
        "Withdrawn, so not on the form": withdrawn,
        "On several rows, and taken as one talk each": file.merged_titles,
        "Given the time of the row above": file.inherited_start_titles,
        "Taken to be after noon; write am if not": file.assumed_pm_titles,
        "Kept, though the title is still to come": list(filter(is_placeholder, titles)),
        "Kept, though not confirmed": file.unconfirmed_titles,
        "Kept, though no speaker is named; delete any that is no talk": file.speakerless_titles,
    }
    lines += [
        f"{label}: {format_quoted_list(items)}." for label, items in items_by_label.items() if items
    ]
    if file.invalid_start_cells:
        cells = format_quoted_list(file.invalid_start_cells)
        lines.append(MessageCatalog().format("init_invalid_starts", cells=cells))
    return lines


def format_quoted_list(texts: Sequence[str], max_count: int = MAX_LISTED_ITEMS) -> str:
    """Return the first `max_count` distinct `texts` in quotes, and the count of the rest."""
    distinct = list(dict.fromkeys(texts))
    omitted_count = len(distinct) - max_count
    return quote(*distinct[:max_count]) + (
        f" and {omitted_count} more" if omitted_count > 0 else ""
    )
