"""A page for each speaker, and the mail merge list. No page identifies a voter."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from talkrank.engine.evaluation import Evaluation
from talkrank.errors import SetupError
from talkrank.export.files import HEAD_BYTES, create_directory, write_file
from talkrank.export.html import render_template
from talkrank.i18n.catalog import Diagnostic, MessageCatalog
from talkrank.model.prizes import Placing, Prize
from talkrank.model.talks import Talk, TalkIndex
from talkrank.ranking.standings import Standings
from talkrank.speakers.comment_list import CommentStatus, to_excel_csv, update_comment_list
from talkrank.speakers.comments import Comment
from talkrank.speakers.criteria import CriterionScore
from talkrank.speakers.feedback import Feedback
from talkrank.text import (
    EMAIL_PATTERN,
    normalize_text,
    quote,
    to_display_text,
    to_title_key,
    to_title_sort_key,
)

MAIL_MERGE_NAME = "mail-merge.csv"
MIN_COMPARED_TALKS = 3  # the average of two would reveal the other one's rating
MAX_FRACTIONAL_BARS = 6  # for scores between the scale's steps

# In a preview nothing is final. Once any prize is, pages may be sent out.
type ReportStage = Literal["preview", "not_final", "final"]

_MAIL_MERGE_HEADER = ["speaker", "address", "file", "talk"]
_PAGE_NAME = re.compile(r"\d{3,4}-[^\s.()_]+\.html")
_PAGE_SIGNATURES = (b"default-src 'none'", b".spread i {")  # in the pages of every release


class Medal(NamedTuple):
    """A place in a prize, as text."""

    headline: str
    notes: list[str]
    is_settled: bool  # whether it is final and not tied


@dataclass
class Section:
    """One form's feedback on one talk. The template omits the fields that are empty."""

    heading: str
    withheld_note: str = ""  # why there are no figures
    vote_count: int = 0
    vote_count_label: str = ""
    mean: float | None = None  # None for picks and places
    max_score: float | None = None
    scale_note: str = ""
    histogram: dict[float, int] = field(default_factory=dict)  # vote counts by score
    is_binned: bool = False  # whether a bar also counts the scores between it and the next higher
    score_labels: dict[float, str] = field(default_factory=dict)
    criteria: list[CriterionScore] = field(default_factory=list)
    comparison: tuple[float, float] | None = None  # its calibrated rating, and the mean of all
    comments: dict[str, list[Comment]] = field(default_factory=dict)  # by question
    has_unread_comments: bool = False


@dataclass(frozen=True)
class SpeakerPage:
    """One talk's page, and its recipients."""

    title: str
    speaker: str
    addresses: list[str]
    medals: list[Medal] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)


def write_reports(
    evaluation: Evaluation,
    directory: Path,
    *,
    comments_file: Path | None = None,
    compare: bool = False,
    judged: bool = False,
) -> tuple[list[Path], list[Diagnostic]]:
    """Update the list of comments, and write the pages. Return their paths, and any notices.

    `compare` shows each talk beside the average. `judged` means that named voters are judges.
    Raise SetupError if there are no talks, or if a file in `directory` cannot be replaced.
    """
    forms, status, notices = update_comment_list(evaluation, comments_file, judged=judged)
    result = evaluation.get_result()
    prizes = evaluation.get_official_prizes(result)
    stage: ReportStage = "not_final" if any(prize.is_final for prize in prizes) else "preview"
    if evaluation.is_replay or (result.snapshot and not evaluation.state.is_spreadsheet):
        stage = "final"
    # Beside a final prize, a place that is still open would reveal how the vote stands.
    shown_prizes = [prize for prize in prizes if prize.is_final or stage == "preview"]

    catalog = MessageCatalog(result.standings.rules.language)
    builder = _PageBuilder(TalkIndex(evaluation.setup.talks), status, catalog, stage, compare)
    pages = builder.build_pages(forms, shown_prizes)
    if not pages:
        raise SetupError("report_no_talks")
    event = to_display_text(result.standings.rules.event)
    paths = _write_pages(directory, pages, catalog=catalog, event=event, stage=stage)

    if stage != "final":
        notices += _describe_open_result(prizes, stage, is_file=not evaluation.state.is_spreadsheet)
    notices.append(Diagnostic("report_mail_merge", path=directory / MAIL_MERGE_NAME))
    if titles := [page.title for page in pages if not page.addresses]:
        params = {"count": len(titles), "total": len(pages), "title": quote(titles[0])}
        notices.append(Diagnostic("report_addresses_missing", **params))
    for prize in prizes:
        name = quote(prize.name)
        if prize.problem and not prize.places:
            notices.append(Diagnostic("report_invalid_prize", name=name, problem=prize.problem))
        elif prize.is_tied and prize in shown_prizes:
            notices.append(Diagnostic("report_tie", name=name))
    return paths, notices + status.describe()


@dataclass(frozen=True)
class _PageBuilder:
    talks: TalkIndex  # as listed now; a snapshot has no addresses, and may have an older title
    status: CommentStatus
    catalog: MessageCatalog
    stage: ReportStage
    compare: bool

    def build_pages(self, forms: Sequence[Feedback], prizes: list[Prize]) -> list[SpeakerPage]:
        """Return the pages in title order, so that a directory listing reveals no place."""
        pages: dict[str, SpeakerPage] = {}
        for form in forms:
            sections = self._build_sections(form, self._format_heading(form, forms))
            for row, section in zip(form.standings.table, sections, strict=True):
                key = self._get_key(row.talk)
                if key not in pages and row.unranked != "withdrawn":
                    talk = self.talks.find_talk(row.talk) or Talk(row.talk)
                    emails = filter(EMAIL_PATTERN.fullmatch, talk.speaker_emails)
                    addresses = list(dict.fromkeys(map(str.lower, emails)))
                    speaker = to_display_text(talk.speaker, 100) or row.speaker
                    pages[key] = SpeakerPage(row.talk, speaker, addresses)
                if key in pages and row.votes:
                    pages[key].sections.append(section)
        for prize in prizes:
            for placing in prize.places:
                if page := pages.get(self._get_key(placing.talk)):
                    page.medals.append(self._build_medal(prize, placing))
        return sorted(pages.values(), key=lambda page: to_title_sort_key(page.title))

    def _get_key(self, title: str) -> str:
        talk = self.talks.find_talk(title)
        return to_title_key(talk.title if talk else title)

    def _build_medal(self, prize: Prize, placing: Placing) -> Medal:
        name = prize.name
        if prize.kind == "track":
            name = self.catalog.format("report_track", track=name)
        if prize.kind == "overall" or prize.places[-1].place > 1:
            code = "report_prize_place"
        elif placing.tied:
            code = "report_prize_tied_lead"
        else:
            code = "report_prize" if prize.is_final else "report_prize_leads"
        notes = ["report_prize_tied"] if placing.tied else []
        if not prize.is_final:
            notes.append("report_prize_open")
        elif self.stage != "final" and not placing.tied:
            notes.append("report_prize_settled")
        headline = self.catalog.format(code, prize=name, place=placing.place)
        is_settled = prize.is_final and not placing.tied
        return Medal(headline, list(map(self.catalog.format, notes)), is_settled)

    def _format_heading(self, form: Feedback, forms: Sequence[Feedback]) -> str:
        """Two forms of one kind are distinguished by their prizes."""
        who = self.catalog.format("report_judges" if form.is_by_judges else "report_audience")
        if form is forms[0] or sum(f.is_by_judges == form.is_by_judges for f in forms) == 1:
            return who
        return self.catalog.format("report_form_for", who=who, prizes=" / ".join(form.prize_names))

    def _build_sections(self, form: Feedback, heading: str) -> Iterator[Section]:
        """Yield a section for each row of the form's table."""
        catalog, standings = self.catalog, form.standings
        min_votes = form.min_disclosed_votes
        low, high = standings.tally.scale
        criteria = {self._get_key(title): scores for title, scores in form.criteria.items()}
        comments = defaultdict(list)
        for comment in form.comments:
            comments[self._get_key(comment.talk)].append(comment)
        ratings = [row.calibrated for row in standings.table if row.calibrated is not None]
        average = fmean(ratings) if self.compare and len(ratings) >= MIN_COMPARED_TALKS else None
        withheld_code, count_code, scale_code = _choose_message_codes(form)

        for row, talk_index in zip(standings.table, standings.order, strict=True):
            if row.votes < min_votes:
                yield Section(heading, catalog.format(withheld_code, least=min_votes))
                continue
            section = Section(heading, "", row.votes, catalog.format(count_code))
            if not standings.tally.is_ballot:
                key = self._get_key(row.talk)
                section.mean = row.mean
                section.scale_note = catalog.format(scale_code, low=low, high=high)
                section.criteria = [c for c in criteria.get(key, []) if c.vote_count >= min_votes]
                if not form.is_total:  # the ends of that scale are other talks' totals
                    section.max_score, section.score_labels = high, form.score_labels
                    section.histogram, section.is_binned = _build_histogram(standings, talk_index)
                if average is not None and row.calibrated is not None:
                    section.comparison = (row.calibrated, average)
                for comment in comments[key]:
                    question = to_display_text(comment.question)
                    if comment.code in self.status.shown:
                        section.comments.setdefault(question, []).append(comment)
                    section.has_unread_comments |= comment.code in self.status.unread
            yield section


def _choose_message_codes(form: Feedback) -> tuple[str, str, str]:
    """Return the codes for withheld figures, the vote count and the scale that fit `form`."""
    if form.standings.tally.is_ballot:
        return "report_too_few_picks", "report_picks", ""
    scale_code = "report_scale_reversed" if form.is_reversed else "report_scale"
    return (
        "report_too_few" if form.comments else "report_too_few_scores",
        "report_judges_count" if form.is_by_judges else "report_votes",
        "report_scale_total" if form.is_total else scale_code,
    )


def _build_histogram(standings: Standings, talk_index: int) -> tuple[dict[float, int], bool]:
    """Return the talk's vote count by score, and whether so many scores occur that they are binned.

    An average of criteria, such as 4.5, is never presented as a step of the scale.
    """
    votes = standings.tally.votes
    scores = Counter(votes.score[votes.talk == talk_index].round(2).tolist())
    steps = [round(step, 2) for step in standings.score_steps]
    counts = dict.fromkeys(steps, 0)
    if len(scores.keys() - steps) <= MAX_FRACTIONAL_BARS:
        return counts | scores, False
    for score, count in scores.items():
        counts[steps[max(bisect_right(steps, score) - 1, 0)]] += count
    return counts, True


def _describe_open_result(
    prizes: list[Prize], stage: ReportStage, *, is_file: bool
) -> Iterator[Diagnostic]:
    yield Diagnostic("report_result_open")
    if stage == "preview":
        yield Diagnostic("report_do_not_send")
    elif names := [prize.name for prize in prizes if not prize.is_final]:
        yield Diagnostic("report_open_prizes_omitted", prizes=quote(*names))
    if is_file:
        yield Diagnostic("report_file_open")


def _write_pages(directory: Path, pages: Sequence[SpeakerPage], **context: object) -> list[Path]:
    """Replace the files of an earlier run, and no others. `context` goes to the template."""
    paths = [directory / f"{n:03d}-{_slugify(page.title)}.html" for n, page in enumerate(pages, 1)]
    mail_merge_path = directory / MAIL_MERGE_NAME
    create_directory(directory)
    try:
        old_paths = sorted(filter(_is_report_file, directory.iterdir()), reverse=True)
        for path in (*paths, mail_merge_path):
            if path.exists() and not _is_report_file(path):
                raise SetupError("report_file_is_foreign", path=path)
        replaced = {path: path.stat() for path in old_paths}
        for path in old_paths:  # all first, so that an interrupted run leaves no stale page
            path.unlink()
    except OSError as error:
        raise SetupError("report_file_locked", path=error.filename, reason=error.strerror) from None

    rows = [_MAIL_MERGE_HEADER]
    for path, page in zip(paths, pages, strict=True):
        content = render_template("report.html", page=page, **context).encode()
        write_file(path, content, replaced.get(path))
        rows += [[page.speaker, email, path.name, page.title] for email in page.addresses or [""]]
    write_file(mail_merge_path, to_excel_csv(rows), replaced.get(mail_merge_path))
    return paths


def _is_report_file(path: Path) -> bool:
    """Test the name as well as the content, so that a page that was renamed to keep it is kept."""
    if not (path.name == MAIL_MERGE_NAME or _PAGE_NAME.fullmatch(path.name)) or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if path.name != MAIL_MERGE_NAME:
        return all(signature in head for signature in _PAGE_SIGNATURES)
    first_line = head.decode(errors="replace").partition("\n")[0]
    return re.findall("[a-z]+", first_line) == _MAIL_MERGE_HEADER


def _slugify(title: str) -> str:
    words = re.findall(r"[^\W_]+", normalize_text(title))
    return "-".join(words)[:50].strip("-") or "talk"
