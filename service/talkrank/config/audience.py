"""Whether a `results` sheet shows the audience view, and which prizes are released to it.

That sheet stores both, so a command that says nothing about them changes nothing.
"""

from collections.abc import Collection
from typing import NamedTuple, Self

from msgspec import Struct, field

from talkrank.config.sources import SettingSources, SettingValues
from talkrank.text import to_match_key


class ReleaseRequest(NamedTuple):
    """The settings about the audience view, from the Settings tab or from a command."""

    view: str = ""  # `results_view`, or empty if it is not set
    release: bool = False
    prize_names: tuple[str, ...] = ()

    @classmethod
    def from_values(cls, values: SettingValues) -> Self:
        """Return the request in the parsed setting `values`."""
        view = values.get("results_view", "")
        return cls(view, values.get("release", False), values.get("release_prizes", ()))

    def names_prize(self, name: str) -> bool:
        """Return whether `name` is among `prize_names`."""
        return to_match_key(name) in map(to_match_key, self.prize_names)


class ReleaseRequests(NamedTuple):
    """Kept apart, because every command reads the tab but only one has its flags."""

    tab: ReleaseRequest | None = None  # None without a Settings tab
    command: ReleaseRequest = ReleaseRequest()
    take_over: bool = False

    @property
    def all(self) -> list[ReleaseRequest]:
        """The requests that exist."""
        return [self.tab, self.command] if self.tab else [self.command]

    def has_view(self, view: str) -> bool:
        """Return whether either request sets `results_view` to `view`."""
        return any(request.view == view for request in self.all)


class PrizeVersion(NamedTuple):
    """One final result of a prize. Reopening and closing it again makes another."""

    key: str  # the match key of its name
    closed_at: str


_NO_RESULT = PrizeVersion("", "")  # uses up a `release` without revealing anything


class AudienceState(Struct, frozen=True, omit_defaults=True):
    """What a `results` sheet stores while it shows the audience view. Each `name=` is stored.

    `release` applies once, to the results that are final when it first finds any. So a `release`
    left on after day 1 does not reveal day 2. Likewise, a name in `release_prizes` applies to the
    first final result of that prize. Release 0.2.0 stored closing times, which are `str` here.
    """

    is_set_by_command: bool = field(default=False, name="by_command")  # not by the tab alone
    tab_release: list[PrizeVersion | str] = field(default_factory=list, name="ticked")
    command_release: list[PrizeVersion | str] = field(default_factory=list, name="commanded")
    tab_prizes: list[PrizeVersion] = field(default_factory=list, name="typed")
    command_prizes: list[PrizeVersion] = field(default_factory=list, name="named")

    def is_released(self, prize: PrizeVersion) -> bool:
        """Return whether the audience may see the holders of `prize`."""
        releases = (self.tab_release, self.command_release, self.tab_prizes, self.command_prizes)
        return any(prize in released for released in releases)


def build_release_requests(
    tab_values: SettingValues | None, sources: SettingSources, *, take_over: bool
) -> ReleaseRequests:
    """Return the requests in the Settings tab's `tab_values`, if there is one, and in `sources`."""
    tab = None if tab_values is None else ReleaseRequest.from_values(tab_values)
    command = ReleaseRequest.from_values({**sources.from_file, **sources.overrides})
    return ReleaseRequests(tab, command, take_over)


def update_audience_state(
    stored: AudienceState | None,
    requests: ReleaseRequests,
    finals: Collection[PrizeVersion],
    *,
    is_linked: bool,
) -> AudienceState | None:
    """Return the state to store, given the prizes in `finals`. None to show the whole board.

    Unless `is_linked`, the releases in `stored` were another event's.
    """
    if not _shows_audience_view(stored, requests):
        return None
    tab, command = requests.tab, requests.command
    if not stored or not is_linked:
        stored = _create_state(requests, finals, stored)
    elif requests.take_over and command.view:  # forget what other commands requested
        stored = AudienceState(
            tab_release=stored.tab_release,
            command_release=stored.command_release if command.release else [],
            tab_prizes=stored.tab_prizes,
            command_prizes=_select_named(command, stored.command_prizes),
        )

    tab_release = _migrate_release(stored.tab_release, finals)
    tab_prizes = stored.tab_prizes
    if tab:
        tab_release = (tab_release or [*finals]) if tab.release else []
        tab_prizes = _release_named(tab, _select_named(tab, tab_prizes), finals)
    command_release = _migrate_release(stored.command_release, finals)
    return AudienceState(
        is_set_by_command=stored.is_set_by_command or command.view == "audience",
        tab_release=tab_release,
        command_release=command_release or ([*finals] if command.release else []),
        tab_prizes=tab_prizes,
        command_prizes=_release_named(command, stored.command_prizes, finals),
    )


def _create_state(
    requests: ReleaseRequests, finals: Collection[PrizeVersion], foreign: AudienceState | None
) -> AudienceState:
    """Return the state of a new audience view, in which older requests are already used up.

    They may be left from a rehearsal, on another `results` sheet or in the sheet that was copied.
    Only a command's request for results that are final now is known to be current.
    """
    tab, command = requests.tab or ReleaseRequest(), requests.command
    command_keys = set(map(to_match_key, command.prize_names)) - {prize.key for prize in finals}
    return AudienceState(
        is_set_by_command=bool(foreign and foreign.is_set_by_command),
        tab_release=[_NO_RESULT] if tab.release else [],
        command_release=[_NO_RESULT] if command.release and not finals else [],
        tab_prizes=[PrizeVersion(to_match_key(name), "") for name in tab.prize_names],
        command_prizes=[PrizeVersion(key, "") for key in command_keys],
    )


def _migrate_release(
    release: list[PrizeVersion | str], finals: Collection[PrizeVersion]
) -> list[PrizeVersion | str]:
    """Replace stored closing times with the results that they cover now."""
    if not any(isinstance(item, str) for item in release):
        return release
    return [_NO_RESULT, *(prize for prize in finals if prize.closed_at in release)]


def _shows_audience_view(stored: AudienceState | None, requests: ReleaseRequests) -> bool:
    """The board returns only if the source that requested the audience view is overruled."""
    if requests.has_view("audience"):
        return True
    if stored is None or (requests.take_over and requests.command.view == "board"):
        return False
    return stored.is_set_by_command or not (requests.tab and requests.tab.view == "board")


def _release_named(
    request: ReleaseRequest, released: list[PrizeVersion], finals: Collection[PrizeVersion]
) -> list[PrizeVersion]:
    """Return `released`, and the named `finals` of which no version has been released."""
    released_keys = {prize.key for prize in released}
    new = [prize for prize in _select_named(request, finals) if prize.key not in released_keys]
    return sorted({*released, *new})


def _select_named(request: ReleaseRequest, prizes: Collection[PrizeVersion]) -> list[PrizeVersion]:
    return [prize for prize in prizes if request.names_prize(prize.key)]
