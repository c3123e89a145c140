"""Collects the comments beside counted votes, with the flags that the organizer should check."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from talkrank.config.comments_tab import compute_comment_code
from talkrank.counting.count import VoteCount
from talkrank.model.schema import FormSchema
from talkrank.rating.matrix import BoolArray, IntArray
from talkrank.speakers.flags import Flag, NameDetector, find_flags
from talkrank.tabular import headers
from talkrank.tabular.scores import NoScore, parse_score
from talkrank.tabular.table import Column
from talkrank.text import EMAIL_PATTERN, normalize_text, sanitize_text, to_match_key, to_text

MAX_COMMENT_LENGTH = 5000
MAX_ABSTENTION_LENGTH = 12  # "N/A" is not a comment, but a sentence that ends with it is

# An allowlist: a header is clearly for the speaker if it has only these words. No list of the words
# that make a header private could be complete.
_TO_SPEAKER = (
    r"(?:(?:notes?|messages?|words?|anything(?: else)?) )?(?:(?:for|to|(?:shared|share) with) "
    r"(?:the |this )?(?:speaker|presenter)s?(?:\(s\))?)"
    r"|(?:発表|登壇|講演)者(?:さん)?(?:へ|に)(?:の|一言|ひとこと)?"
    r"(?:メッセージ)?|(?:für|an) (?:den|die) (?:vortragenden?|referent(?:en|in))"
)
_COMMENT_REQUEST = (
    r"comments?|feedback|thoughts|suggestions?|what did you (?:learn|like)(?: most| best)?"
    r"|what could be (?:better|improved)|why|kommentare?|commentaires?|coment[aá]rios?"
    r"|コメント|フィードバック|ご?感想|ご?意見|의견"
)
_FILLER = (
    r"any|your|optional|additional|other|further|general|and|or|if|a|questions?|please|leave"
    r"|(?:do )?you (?:have|would like to say|want to say)|will be|anonymous(?:ly)?|constructive"
    r"|(?:on|about|for) (?:the |this )?(?:talk|session|presentation)|talk|session|on|about|for"
    r"|(?:この)?(?:発表|セッション|講演)(?:への|について|の)|任意|自由記述|ご?質問|など|や"
    r"|が?あれば|を?(?:ご自由に)?(?:お書きください|ご記入ください|お願いします|どうぞ)"
)
_PURPOSE = re.compile(rf"(?<![a-z])(?:{_TO_SPEAKER}|{_COMMENT_REQUEST})(?![a-z])")
_IGNORABLE = re.compile(rf"(?<![a-z])(?:{_FILLER})(?![a-z])|[\W\d_]")


class Comment(NamedTuple):
    """What one or more voters wrote about a talk, in answer to one question."""

    talk: str
    question: str  # the column's header
    text: str
    code: str  # its id in the organizer's list
    flags: frozenset[Flag]
    writer_count: int  # the number of voters who wrote exactly this text


def find_withheld_columns(schema: FormSchema) -> list[Column]:
    """Return the comment columns of `schema` that are not clearly meant for the speaker."""
    columns = []
    for question in schema.questions:
        columns += [
            c for c in question.comment_columns if not is_for_speaker(c.header, question.title)
        ]
    return list(dict.fromkeys(columns))


def is_for_speaker(header: str, title: str = "") -> bool:
    """Return whether `header` only asks for a comment, optionally on the talk called `title`."""
    text = normalize_text(header)
    if title:
        pattern = rf"(?<![a-z]){re.escape(normalize_text(title))}(?![a-z])(?:への|の)?"
        text = re.sub(pattern, " ", text, count=1)
    rest, match_count = _PURPOSE.subn(" ", text)
    return bool(match_count) and not _IGNORABLE.sub("", rest)


def find_comments(
    schema: FormSchema, count: VoteCount, selected: BoolArray, withheld: Collection[Column]
) -> list[Comment]:
    """Return the comments beside the `selected` votes of `count`, except in `withheld` columns.

    They are sorted by talk, question and text, so their order reveals nothing about the rows.
    """
    by_index = {column.index: column for column in schema.identity_columns}
    voter_columns = [c for c in by_index.values() if not headers.SPEAKER.search(c.header)]
    cells = list(_read_comments(schema, count, selected, set(withheld), voter_columns))
    if not cells:
        return []
    people = [to_text(value) for column in voter_columns for value in column.values]
    addresses = {to_match_key(person) for person in people if "@" in person}
    detector = NameDetector(people)
    find_cached_flags = cache(find_flags)

    counts: Counter[tuple[int, str, str]] = Counter()
    flags: dict[tuple[int, str, str], set[Flag]] = defaultdict(set)
    for index, header, cell, writer in cells:
        if not (text := _sanitize_comment(cell, addresses)):
            continue
        key = index, header, text
        counts[key] += 1
        talk = count.tally.talks[index]
        if "@" in talk.title:  # "Scaling@Example.com" is not an address
            text = re.sub(_build_title_pattern(talk.title), " ", text)
        flags[key] |= find_cached_flags(text)
        if flag := detector.find_flag(text, writer, f"{talk.title} {talk.speaker}"):
            flags[key].add(flag)

    comments = []
    for key in sorted(counts, key=lambda key: (*key[:2], normalize_text(key[2]), key[2])):
        index, header, text = key
        title = count.tally.talks[index].title
        code = compute_comment_code(title, text)
        comments.append(Comment(title, header, text, code, frozenset(flags[key]), counts[key]))
    return comments


def _read_comments(
    schema: FormSchema,
    count: VoteCount,
    selected: BoolArray,
    withheld: set[Column],
    voter_columns: list[Column],
) -> Iterator[tuple[int, str, str, list[str]]]:
    """Yield each comment's talk index, header and raw text, and its row's `voter_columns`."""
    for index, votes in count.table.group_by_question(selected).items():
        for column in schema.questions[index].comment_columns:
            if column in withheld:
                continue
            is_filled = np.isin(votes["row"], column.rows)
            cells = [_read_cells(c, votes["row"][is_filled]) for c in (column, *voter_columns)]
            for talk, text, *writer in zip(votes["talk"][is_filled].tolist(), *cells, strict=True):
                if len(text) > MAX_ABSTENTION_LENGTH or parse_score(text) is not NoScore.ABSTAINED:
                    yield talk, column.header, text, writer


def _read_cells(column: Column, rows: IntArray) -> list[str]:
    codes = column.map_rows(rows, np.arange(len(column.values)), -1)
    return [to_text(column.values[code]) if code >= 0 else "" for code in codes.tolist()]


def _build_title_pattern(title: str) -> str:
    """Return a pattern for the parts of `title` that look like an address or a handle."""
    parts = EMAIL_PATTERN.findall(title) or re.findall(r"\w*@\w+", title) or [title]
    return rf"(?ai)(?<![\w.+-])(?:{'|'.join(map(re.escape, parts))})(?!\.?\w)"


def _sanitize_comment(comment: str, addresses: Collection[str]) -> str:
    """Return `comment` printable and truncated. Only the voters' `addresses` are removed."""

    def mask_address(match: re.Match[str]) -> str:
        # In a language without spaces, the match may extend beyond either end of the address.
        ascii_part = re.search(r"[!-~]+@[!-~]+", to_match_key(match[0]))
        address = ascii_part[0].strip("'.") if ascii_part else to_match_key(match[0])
        if address not in addresses:
            return match[0]
        return match[0].replace(address, "[e-mail]", 1) if address in match[0] else "[e-mail]"

    text = "\n".join(map(sanitize_text, comment[: 2 * MAX_COMMENT_LENGTH].splitlines())).strip()
    if "@" in text or "＠" in text:
        text = EMAIL_PATTERN.sub(mask_address, text)
    return text if len(text) <= MAX_COMMENT_LENGTH else text[: MAX_COMMENT_LENGTH - 1] + "…"
