"""Validates an inferred form schema against the settings, its count and the previous schema."""

import numpy as np
from msgspec import structs

from talkrank.config.settings import Settings
from talkrank.counting.count import VoteCount
from talkrank.counting.schedule import MIN_TIMED_VOTES
from talkrank.counting.timing import EarlyVotes
from talkrank.counting.voters import MISSING
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Diagnostic, Message
from talkrank.inference.questions import MEAN_METHOD_OPTION, AmbiguousSchemaError, SchemaOption
from talkrank.model.schema import FormSchema, Scale, get_column_keys
from talkrank.model.state import StoredSchema
from talkrank.model.tally import RejectionReason
from talkrank.rating.matrix import BoolArray, IntArray
from talkrank.tabular.headers import parse_max_score
from talkrank.tabular.table import Column, Tab, format_columns

MAX_LOST_FRACTION = 1 / 3  # of the votes; a schema that loses this much is probably wrong
MIN_LOST_VOTES = 5
MAX_LISTED_ROWS = 20  # in one warning
OUTLIER_FACTOR = 3  # times the 80th percentile of a column's scores
MAX_STORED_COLUMNS = 200

# The reasons that a wrong schema causes. The organizer's own rules reject votes on purpose.
_MISREAD_REASONS = [
    RejectionReason.no_talk,
    RejectionReason.unknown_talk,
    RejectionReason.unreadable_score,
    RejectionReason.off_scale,
    RejectionReason.no_voter,
    RejectionReason.superseded,
]
_ACCEPT_LOSSES = SchemaOption("answer_accept_losses", {}, {"accept_losses": "yes"})
_SUMMARY_WARNINGS = ("unread", "off_the_scale")  # for an audience's form: counts without rows
_DECIDING_ROLES = ("talk", "score", "voter", "favourites")


def check_required_columns(schema: FormSchema, settings: Settings) -> None:
    """Raise SetupError if `settings` need timestamps or voters that the form does not record."""
    if not schema.time_column and (settings.opens or settings.closes):
        raise SetupError("needs_timestamps")
    if schema.voter_columns or schema.layout == "sideways":
        return
    if settings.excluded_voters or settings.allowed_voters or settings.allowed_domain:
        raise SetupError("needs_voters")
    if schema.layout == "long" and settings.method == "relative":
        rows = np.concatenate([question.score_column.rows for question in schema.questions])
        if len(schema.questions) == 1 or 10 <= len(rows) == len(np.unique(rows)):
            raise AmbiguousSchemaError(
                "ask_no_voters", [MEAN_METHOD_OPTION, *_suggest_pick_layout(schema)]
            )


def check_losses(schema: FormSchema, count: VoteCount, method: str) -> None:
    """Raise AmbiguousSchemaError if `schema` loses so many votes that it is probably wrong.

    Each voter has the same weight, so that nobody can stop the board by flooding the form.
    """
    if method == "relative" and schema.layout == "long" and len(schema.questions) == 1:
        _check_unnamed_votes(count)
    table = count.table
    is_lost = np.isin(table["reason"], _MISREAD_REASONS)
    if np.count_nonzero(is_lost) < MIN_LOST_VOTES:
        return
    is_cast = table["reason"] != RejectionReason.abstained
    voter = table["voter"]
    voter = np.where(voter == MISSING, voter.max() + 1 + table["row"], voter)
    if _compute_lost_fraction(is_lost[is_cast], voter[is_cast]) >= MAX_LOST_FRACTION:
        raise _build_loss_error(schema, count, is_lost)
    if not schema.is_ballot:
        _check_duplicate_titles(count)


def check_early_votes(early: EarlyVotes) -> None:
    """Raise AmbiguousSchemaError if so many votes are `early` that the times may be wrong.

    One talk alone may have moved, and a few voters cannot stop the board.
    """
    is_widespread = np.count_nonzero(early.counts >= MIN_TIMED_VOTES) > 1
    if is_widespread and early.is_early.mean() >= MAX_LOST_FRACTION:
        options = [
            SchemaOption(f"answer_{answer}_early_votes", {}, {"early_votes": answer})
            for answer in ("count", "reject")
        ]
        params = {"early": int(early.counts.sum()), "received": len(early.is_early)}
        raise AmbiguousSchemaError("ask_early_votes", options, **params)


def check_lost_picks(count: VoteCount, columns: str) -> None:
    """Raise AmbiguousSchemaError if so many picks in `columns` are lost that the rest are biased.

    Only voters who also rated can stop the board, and each of them has the same weight.
    """
    if not (picks := count.picks):
        return
    is_relevant = picks["voter"] != MISSING
    if "rater" in picks.frame:
        is_relevant &= picks["rater"] != MISSING
    voter, reason = picks["voter"][is_relevant], picks["reason"][is_relevant]
    is_lost = np.isin(reason, [RejectionReason.unknown_talk, RejectionReason.unreadable_score])
    lost_count = int(np.count_nonzero(is_lost))
    is_early = (
        not np.any(reason == RejectionReason.counted) and len(np.unique(voter)) < MIN_LOST_VOTES
    )
    if lost_count < MIN_LOST_VOTES or is_early:
        return
    if _compute_lost_fraction(is_lost, voter) >= MAX_LOST_FRACTION:
        no_picks = SchemaOption("answer_no_favourites", {}, {"favourite_columns": "none"})
        params = {"lost": lost_count, "received": len(is_lost), "columns": columns}
        raise AmbiguousSchemaError("ask_lost_picks", [no_picks, _ACCEPT_LOSSES], **params)


def add_score_typo_warnings(count: VoteCount, schema: FormSchema) -> VoteCount:
    """Return `count` with warnings that list the row of every mistyped score on a judges' form.

    There a single row can decide the prize. Any other form's count is returned unchanged.
    """
    question = schema.questions[0]
    breakdown = question.breakdown
    if schema.layout != "sideways" and not (breakdown and len(breakdown.criteria) > 1):
        return count
    warnings = [old for old in count.tally.warnings if old.code not in _SUMMARY_WARNINGS]
    table = count.table
    rows = table["row"][
        np.isin(table["reason"], [RejectionReason.unreadable_score, RejectionReason.off_scale])
    ]
    if len(rows):
        bounds = {"low": f"{schema.scale.low:g}", "high": f"{schema.scale.high:g}"}
        warnings.append(Diagnostic("score_slips", **_describe_rows(rows), **bounds))
    if breakdown and not breakdown.scale:
        # Each part of a Total may have its own scale, so each column is tested separately.
        [rows] = table.get_counted("row")
        columns = [question.score_column, *(column for _, column in breakdown.criteria)]
        is_outlier = np.any([_find_outliers(column, rows) for column in columns], axis=0)
        if is_outlier.any():
            warnings.append(Diagnostic("total_slips", **_describe_rows(rows[is_outlier])))
    return count.replace_tally(warnings=warnings)


def update_stored_schema(
    previous: StoredSchema, schema: FormSchema, tab: Tab | None, received_count: int
) -> StoredSchema:
    """Return `schema` as it is stored, with any change from `previous`, so that none is silent.

    A change stays on record until `received_count`, the number of votes, has doubled.
    """
    keys = get_column_keys([entry.column for entry in schema.roles])
    roles = {}
    change: tuple[str, dict[str, str]] | None = None
    for entry, (header, occurrence) in zip(schema.roles[:MAX_STORED_COLUMNS], keys, strict=False):
        if not len(entry.column):
            continue  # its first answers may change its role
        key = f"{occurrence} {header}"
        role = f"{entry.role} ({schema.layout})" if entry.role in ("talk", "score") else entry.role
        roles[key] = role
        before = previous.roles.get(key, role)
        is_deciding = entry.role in _DECIDING_ROLES or before.startswith(_DECIDING_ROLES)
        if before != role and is_deciding and entry.reason_code != "role_chosen" and not change:
            params = {"column": entry.column.name, "before": before, "after": role}
            change = "reading_changed", params
    if tab and previous.tab_id not in (None, tab.id):
        change = "relinked", {"tab": tab.title}

    stored = StoredSchema(tab.id if tab else None, roles)
    if change:
        return structs.replace(stored, change=change[0], facts=change[1], votes=received_count)
    if received_count < 2 * previous.votes + 20:
        return structs.replace(
            stored, change=previous.change, facts=previous.facts, votes=previous.votes
        )
    return stored


def _suggest_pick_layout(schema: FormSchema) -> list[SchemaOption]:
    """One pick per response, with the score about something else, would need no voters."""
    columns = schema.questions[0].talk_columns
    if len(schema.questions) > 1 or len(columns) != 1:
        return []
    settings = {"layout": "pick", "talk_columns": columns[0].letter}
    return [SchemaOption("answer_pick", {"talks": columns[0].name}, settings)]


def _check_unnamed_votes(count: VoteCount) -> None:
    """With one vote per row, the relative rating cannot use a vote without a name."""
    unnamed_count = int(np.count_nonzero(count.table.is_counted & ~count.table.is_named))
    total = count.tally.counted_count
    if unnamed_count >= MIN_LOST_VOTES and 2 * unnamed_count > total:
        calibrated = SchemaOption("answer_calibrated", {}, {"method": "calibrated"})
        options = [MEAN_METHOD_OPTION, calibrated, _ACCEPT_LOSSES]
        raise AmbiguousSchemaError("ask_nameless", options, lost=unnamed_count, received=total)


def _compute_lost_fraction(is_lost: BoolArray, voter: IntArray) -> float:
    """Return the mean, over voters, of the fraction of their votes that is lost."""
    counts = np.bincount(voter)
    return float(np.mean(np.bincount(voter, is_lost)[counts > 0] / counts[counts > 0]))


def _build_loss_error(schema: FormSchema, count: VoteCount, is_lost: BoolArray) -> SetupError:
    main_reason = RejectionReason(int(np.bincount(count.table["reason"][is_lost]).argmax()))
    options = [_ACCEPT_LOSSES]
    if (
        main_reason in (RejectionReason.superseded, RejectionReason.no_voter)
        and schema.voter_columns
    ):
        no_voter = SchemaOption("answer_no_voter", {}, {"voter_column": "none"})
        options.insert(0 if main_reason is RejectionReason.no_voter else 1, no_voter)
    if main_reason is RejectionReason.off_scale:
        scores = count.table.frame["score"]
        low, high = f"{min(scores.min(), schema.scale.low):g}", f"{scores.max():g}"
        scale = Message("read_scale", low=low, high=high)
        options.insert(0, SchemaOption("answer_scale", {"scale": scale}, {"scale": str(scale)}))
    columns = [entry.column for entry in schema.roles if entry.role in ("voter", "talk", "score")]
    return AmbiguousSchemaError(
        f"ask_lost_{main_reason.name}",
        options,
        lost=int(np.count_nonzero(is_lost)),
        received=len(is_lost),
        columns=format_columns(columns),
    )


def _check_duplicate_titles(count: VoteCount) -> None:
    """A title that many of its voters rate twice, unlike other titles, names two talks."""
    repeats = count.table.frame.loc[
        count.table["reason"] == RejectionReason.superseded, ["voter", "talk"]
    ]
    talk_count = len(count.tally.talks)
    repeat_counts = np.bincount(repeats.drop_duplicates()["talk"].cat.codes, minlength=talk_count)
    fraction = repeat_counts / np.maximum(count.tally.votes.vote_counts, 1)
    typical = np.median(fraction) if talk_count > 2 else 0
    talks = np.flatnonzero((repeat_counts >= MIN_LOST_VOTES) & (fraction >= typical + 0.5))
    if len(talks):
        title, voters = count.tally.talks[talks[0]].title, int(repeat_counts[talks[0]])
        raise AmbiguousSchemaError("ask_twins", [_ACCEPT_LOSSES], title=title, voters=voters)


def _describe_rows(rows: IntArray) -> dict[str, str | int]:
    numbers = (np.unique(rows) + 1).tolist()
    more = f" (+{len(numbers) - MAX_LISTED_ROWS})" if len(numbers) > MAX_LISTED_ROWS else ""
    return {"count": len(numbers), "rows": ", ".join(map(str, numbers[:MAX_LISTED_ROWS])) + more}


def _find_outliers(column: Column, rows: IntArray) -> BoolArray:
    """Flag each of `rows` whose cell is unreadable, or far above the others in `column`."""
    scores, is_blank = Scale(0, 0).read_scores(column, rows)
    numbers = scores[np.isfinite(scores)]
    is_unreadable = np.isnan(scores) & ~is_blank
    if len(numbers) <= np.count_nonzero(is_unreadable):  # the column holds labels, or is empty
        return np.zeros(len(rows), bool)
    typical = np.quantile(numbers, 0.8, method="lower")
    max_score = parse_max_score(column.header) or max(OUTLIER_FACTOR * typical, 10)
    return np.asarray(is_unreadable | (scores > max_score))
