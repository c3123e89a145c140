"""Declares each setting once. Its flag, variable, TOML key and Settings row are derived from that.

`talkrank --help` imports this module, so it must not load numpy.
"""

import dataclasses
import re
from collections.abc import Callable, Collection
from datetime import datetime
from enum import Enum, auto
from functools import partial
from typing import Annotated, Any, Literal, Self, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import fields, replace
lazy from msgspec import inspect

from talkrank.config import values
from talkrank.errors import SetupError
from talkrank.i18n.catalog import LANGUAGES, Message
from talkrank.model.talks import Talk
from talkrank.tabular.clock import format_datetime
from talkrank.text import TextTuple, find_closest_match, quote, to_match_key
lazy from talkrank.config.talks import parse_talk_entries
lazy from talkrank.rating.methods import METHODS

# The same as model.schema.Layout, whose module loads numpy.
_Layout = Literal["long", "wide", "sideways", "pick", "ticks", "order", "places", "place-grid"]

_DEFAULT_PARSERS: dict[object, values.Parser] = {
    str: values.parse_text,
    bool: values.parse_boolean,
    bool | None: values.parse_boolean,
    datetime | None: values.parse_datetime,
    TextTuple: values.parse_lines,
}


class Scope(Enum):
    """What a setting applies to."""

    RANKING = auto()  # turns counted votes into a board; a snapshot stores it
    EVENT = auto()
    FORM = auto()  # describes one form, so it does not apply to a second one
    SERVICE = auto()  # cannot be set from the sheet


class Merge(Enum):
    """How the values of one setting from several sources combine."""

    OVERRIDE = auto()  # the source with the highest precedence wins
    ADD = auto()  # concatenated, so that an entry typed on a phone keeps those in the file
    ADD_IN_SHEET = auto()  # concatenated across the Settings and Columns tabs; else OVERRIDE
    ANY = auto()  # any source may request it, so none overrules another


@dataclasses.dataclass(frozen=True, eq=False)
class SettingSpec:
    """The declaration of one setting: the last `Annotated` argument of its `Settings` field."""

    scope: Scope
    help: str = ""  # empty if the setting has no flag
    aliases: TextTuple = ()  # other names for it, in any source
    parser: values.Parser | None = None  # None selects one by the field's type
    choices: Callable[[], Collection[str]] | None = None  # called late, as it may load scipy
    merge: Merge = Merge.OVERRIDE
    is_deciding: bool = True  # whether it can change a place
    is_private: bool = False  # it holds addresses, so messages only count its items
    is_per_prize: bool = True  # whether a prize may override it
    is_path: bool = False  # in a config file, it is relative to that file
    filters_votes: bool = False  # whether it rejects votes by voter, time or talk
    selects_votes: bool = False  # whether it selects other votes altogether
    tab_position: int = 0  # its order in the Settings tab that `init` adds; 0 omits it
    offers_titles: bool = False  # whether that row has a dropdown of the competing talks

    # These are copied from the field.
    name: str = ""
    annotation: Any = None  # with its limits, as `msgspec.Meta`
    default: Any = None

    @property
    def flag(self) -> str:
        """The command-line flag, like --min-votes."""
        return to_flag(self.name)

    @property
    def value_type(self) -> Any:
        """The field's type without its metadata."""
        return get_args(self.annotation)[0]

    @property
    def is_flag(self) -> bool:
        """Whether the flag takes no value."""
        return self.value_type is bool

    @property
    def is_list(self) -> bool:
        """Whether the value is a tuple of strings, so that the flag or row may be repeated."""
        return bool(self.value_type == TextTuple)

    def parse(self, raw: object) -> Any:
        """Return `raw` as a validated value. Raise SetupError, without a location, if invalid."""
        parser = self.parser or _DEFAULT_PARSERS.get(self.value_type, values.parse_word)
        try:
            value = values.parse_word(raw) if self.choices else parser(raw)
            if not self.choices or value in self.choices():
                return msgspec.convert(value, self.annotation, strict=False)
            expected = Message("takes_one_of", choices=", ".join(self.choices()))
        except msgspec.ValidationError as error:
            expected = self._describe_type(error)
        raise SetupError("invalid_value", name=self.name, takes=expected)

    def format_value(self, value: Any) -> list[Any]:
        """Return the arguments, one for each use of the flag, that `parse` reads as `value`."""
        if self.is_list:
            return list(value)
        if isinstance(value, datetime):
            return [format_datetime(value)]
        if isinstance(value, tuple):
            return ["{:g} to {:g}".format(*value)]
        if isinstance(value, dict):
            return [", ".join(f"{label}={score}" for label, score in value.items())]
        return [value]

    def _describe_type(self, error: msgspec.ValidationError) -> Message:
        type_info = inspect.type_info(self.annotation)
        if isinstance(type_info, inspect.UnionType):
            type_info = type_info.types[0]
        match type_info:
            case inspect.BoolType():
                return Message("takes_yes_or_no")
            case inspect.LiteralType(values=choices):
                return Message("takes_one_of", choices=", ".join(map(str, choices)))
            case inspect.IntType(ge=minimum, le=maximum):
                code = "takes_range" if maximum else "takes_whole"
                return Message(code, minimum=minimum, maximum=maximum)
            case inspect.FloatType(ge=minimum, le=maximum):
                return Message("takes_number", minimum=minimum, maximum=maximum)
        return Message("takes_other", error=str(error), about=self.help or "see docs/settings.md")


_ranking = partial(SettingSpec, Scope.RANKING)
_event = partial(SettingSpec, Scope.EVENT)
_form = partial(SettingSpec, Scope.FORM)
_service = partial(SettingSpec, Scope.SERVICE, is_deciding=False, is_per_prize=False)
_display = partial(_ranking, is_deciding=False, is_per_prize=False)
_request = partial(_event, merge=Merge.ANY, is_deciding=False, is_per_prize=False)
_voter_filter = partial(_event, merge=Merge.ADD, filters_votes=True)
_voter_list = partial(_voter_filter, parser=values.parse_identities, is_private=True)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The value of every setting."""

    event: Annotated[
        str,
        _display("the event's name, for headings", ("event name", "イベント名"), tab_position=17),
    ] = ""
    method: Annotated[
        str,
        _ranking(
            "relative (default), calibrated, mean or sum; ballots rank by points",
            aliases=("方式",),
            choices=lambda: METHODS,
            tab_position=4,
        ),
    ] = "relative"
    min_votes: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        _ranking(
            "votes that a talk needs for a place (default: scaled to the event)",
            aliases=("minimum votes", "minimum votes for a place", "最低票数"),
            tab_position=5,
        ),
    ] = None
    highlights: Annotated[
        int,
        Meta(ge=0, le=20),
        _display("talks in the highlights list (default 5)", ("ハイライト数",), tab_position=15),
    ] = 5
    language: Annotated[
        str,
        _display(
            "the board's language: en (default) or ja",
            aliases=("言語",),
            choices=lambda: LANGUAGES,
            tab_position=16,
        ),
    ] = "en"
    one_prize_each: Annotated[
        bool,
        _ranking(
            "no talk takes two prizes",
            aliases=("one prize per talk", "受賞は1つまで"),
            is_per_prize=False,
            tab_position=6,
        ),
    ] = False
    ties_go_to: Annotated[
        TextTuple,
        _ranking(
            "the title that wins a tie which nothing else breaks",
            aliases=("tie goes to", "同点の勝者"),
            tab_position=7,
            offers_titles=True,
        ),
    ] = ()
    opens: Annotated[
        datetime | None,
        _ranking(
            "votes stamped earlier are set aside, e.g. 2027-03-06 09:00",
            aliases=("opening time", "opening", "open time", "開始時刻", "開始"),
            filters_votes=True,
            tab_position=2,
        ),
    ] = None
    closes: Annotated[
        datetime | None,
        _ranking(
            "votes stamped later are set aside, and the result is final; e.g. 17:55",
            aliases=("closing time", "closing", "close time", "締切時刻", "締切"),
            parser=values.parse_closing_time,
            is_per_prize=False,  # a prize has a column for it
            filters_votes=True,
            tab_position=3,
        ),
    ] = None

    # Closing, and who may vote
    close: Annotated[
        bool,
        _request(
            "make the result final now",
            aliases=("closed", "close now", "close voting", "締め切る"),
            tab_position=1,
        ),
    ] = False
    grace: Annotated[
        int,
        Meta(ge=0, le=3600),
        _event(
            "seconds after closing to wait for rows on their way (default 120)",
            is_deciding=False,
            is_per_prize=False,
        ),
    ] = 120
    excluded_voters: Annotated[
        TextTuple,
        _voter_list(
            "e-mails or names whose votes are set aside", ("除外する投票者",), tab_position=11
        ),
    ] = ()
    allowed_voters: Annotated[
        TextTuple,
        _voter_list(
            "count only these e-mails or names, and any allowed domain",
            aliases=("許可する投票者",),
            tab_position=12,
        ),
    ] = ()
    allowed_domain: Annotated[
        TextTuple,
        _voter_filter(
            "count only e-mails at this domain, and any allowed voters",
            aliases=("allowed domains", "許可するドメイン"),
            parser=values.parse_domains,
            tab_position=13,
        ),
    ] = ()
    recorded: Annotated[
        bool, _event("count votes on talks that ran at the same time", ("録画",), tab_position=18)
    ] = False
    approved_ballots: Annotated[
        TextTuple,
        _event(
            "codes of held ballots that are to count",
            aliases=("approved ballot", "approve", "承認する投票"),
            parser=values.parse_ballot_codes,
            merge=Merge.ADD,
        ),
    ] = ()

    # What a `results` sheet shows
    results_view: Annotated[
        Literal["board", "audience"],
        _request(
            "board (default), or audience: turnout, then prizes",
            choices=lambda: ("board", "audience"),
            tab_position=8,
        ),
    ] = "board"
    release: Annotated[
        bool, _request("show the final prizes in the audience's view", tab_position=9)
    ] = False
    release_prizes: Annotated[
        TextTuple, _request("names of final prizes to show in that view", tab_position=10)
    ] = ()

    # Reading the form
    responses_tab: Annotated[
        str, _event("the tab that holds the responses", selects_votes=True)
    ] = ""
    favourites_tab: Annotated[str, _form("the tab of a second form, for favourites; or none")] = ""
    favourite_columns: Annotated[
        TextTuple, _form("headers or letters, the first choice first; or none")
    ] = ()
    layout: Annotated[
        _Layout | None, _form("long, wide, sideways, pick, ticks, order, places or place-grid")
    ] = None
    time_column: Annotated[str, _form("a header, a letter, or none")] = ""
    voter_column: Annotated[str, _form("a header, a letter, or none")] = ""
    talk_columns: Annotated[TextTuple, _form("headers or letters", ("talk column",))] = ()
    score_columns: Annotated[
        TextTuple, _form("headers, letters or a range such as C:F", ("score column",))
    ] = ()
    comment_columns: Annotated[
        TextTuple, _form("headers, letters, or none", is_deciding=False)
    ] = ()
    ignore_columns: Annotated[TextTuple, _form("headers or letters", merge=Merge.ADD_IN_SHEET)] = ()
    criterion: Annotated[
        str, _form("which of several questions ranks, or all for their mean", selects_votes=True)
    ] = ""
    weights: Annotated[
        dict[str, float] | None,
        _form(
            "of the criteria, e.g. 'Idea=2, Demo=1'",
            parser=values.parse_weights,
            selects_votes=True,
        ),
    ] = None
    best: Annotated[Literal["high", "low"] | None, _form("the scale's best end: high or low")] = (
        None
    )
    not_seen: Annotated[
        TextTuple,
        _form(
            "answers that mean no vote, e.g. 0; or none",
            parser=values.parse_list,
            merge=Merge.ADD_IN_SHEET,
        ),
    ] = ()
    whole_titles: Annotated[
        TextTuple,
        _event("titles with a comma, in a cell of several; or none", merge=Merge.ADD_IN_SHEET),
    ] = ()
    accept_losses: Annotated[
        bool | None, _form("yes to rank though the reading sets many votes aside")
    ] = None
    early_votes: Annotated[
        Literal["count", "reject"] | None,
        _form("count or reject all votes that are stamped over an hour before their talk"),
    ] = None
    scale: Annotated[
        tuple[float, float] | None,
        _form(
            "lowest and highest score, e.g. '1 to 5'",
            aliases=("尺度",),
            parser=values.parse_scale,
            tab_position=14,
        ),
    ] = None
    labels: Annotated[
        dict[str, float] | None,
        _form("answers from worst to best, or label=score pairs", parser=values.parse_labels),
    ] = None
    day_first: Annotated[bool | None, _event("true if 03/04 is the 3rd of April")] = None
    timezone: Annotated[
        str,
        _event(
            "a file's time zone, e.g. Asia/Tokyo",
            parser=values.parse_zone_name,
            is_deciding=False,
            is_per_prize=False,
        ),
    ] = ""

    # Running the service
    source: Annotated[str, _service(is_path=True)] = ""
    talks: Annotated[
        tuple[Talk, ...],
        _service(
            "a file that lists the talks, for a source without a Talks tab",
            parser=lambda raw: parse_talk_entries(raw),  # the lambda defers the import
            is_deciding=True,
            is_private=True,
            filters_votes=True,
        ),
    ] = ()
    # Left unparsed here, because an invalid prize must not block the others.
    prizes: Annotated[
        tuple[dict[str, Any], ...], _service(parser=lambda raw: raw, is_deciding=True)
    ] = ()
    credentials: Annotated[
        str, _service("a service account's key or your own sign-in file, or its JSON", is_path=True)
    ] = ""
    results: Annotated[str, _service("URL of a second spreadsheet to write the board to")] = ""
    interval: Annotated[
        float, Meta(ge=2, le=86400), _service("seconds between cycles (default 15)")
    ] = 15
    timeout: Annotated[
        float, Meta(ge=0.01, le=300), _service("seconds to wait for a reply (default 30)")
    ] = 30
    encoding: Annotated[str, _service("of a text file without a byte-order mark")] = "utf-8"
    log_format: Annotated[Literal["text", "json"], _service("text (default) or json")] = "text"
    health_file: Annotated[str, _service("where good cycles are recorded for talkrank health")] = ""
    stand_in: Annotated[str, _service("loopback URL of a stand-in for Google, for rehearsals")] = ""

    @property
    def rules(self) -> Settings:
        """A copy with only the `Scope.RANKING` values, which are those that a snapshot stores."""
        return Settings(**{name: getattr(self, name) for name in get_setting_names(Scope.RANKING)})

    def without_criteria(self) -> Self:
        """Return a copy for a form from which the criterion has already been selected."""
        return replace(self, criterion="", weights=None)


SETTING_SPECS: dict[str, SettingSpec] = {
    field.name: dataclasses.replace(
        get_args(field.type)[-1], name=field.name, annotation=field.type, default=field.default
    )
    for field in fields(Settings)
}


def get_setting_names(*scopes: Scope) -> list[str]:
    """Return the names of the settings in any of `scopes`, in declaration order."""
    return [name for name, spec in SETTING_SPECS.items() if spec.scope in scopes]


def to_flag(name: str) -> str:
    """Return the command-line flag for the setting or option `name`, like --min-votes."""
    return "--" + name.replace("_", "-")


def find_setting(name: str) -> SettingSpec | None:
    """Return the setting with `name` as its name or alias, in any spelling, or None."""
    return _SPECS_BY_NAME_KEY.get(_to_name_key(name))


def get_setting(name: str, location: str) -> SettingSpec:
    """Like `find_setting`, but raise SetupError at `location` if `name` is unknown."""
    if spec := find_setting(name):
        return spec
    suggestion = find_closest_match(name, SETTING_SPECS)
    code = "setting_misspelt" if suggestion else "setting_unknown"
    raise SetupError(code, name=quote(name), suggestion=suggestion).at(location)


def parse_setting(name: str, raw: object, location: str) -> Any:
    """Return `raw` as a value of the setting `name`. Raise SetupError at `location` if invalid."""
    try:
        return SETTING_SPECS[name].parse(raw)
    except SetupError as error:
        raise error.at(location) from None


def _to_name_key(name: str) -> str:
    return re.sub(r"[_:-]", "", to_match_key(name))


_SPECS_BY_NAME_KEY = {
    _to_name_key(alias): spec
    for name, spec in SETTING_SPECS.items()
    for alias in (name, *spec.aliases)
}
