"""Designs the forms: their questions and descriptions. setup.gs only creates what is designed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from talkrank.config.settings import Settings
from talkrank.errors import SetupError
from talkrank.i18n.catalog import MessageCatalog
from talkrank.inference.labels import GENERATED_FORM_SCALES
from talkrank.model.talks import Talk, to_form_choice

FormKind = Literal["each", "grid", "pick"]  # not a `type` alias, so that get_args lists the choices
type FormPurpose = Literal["form", "closing"]

STAR_COUNT = 5
FAVOURITE_COUNT = 3
# The names of the Settings rows that hold the forms' links. The settings parser skips comments.
LINK_ROW_NAMES: dict[FormPurpose, str] = {"form": "# form link", "closing": "# closing link"}


class FormDesign(NamedTuple):
    """The organizer's options for the form."""

    kind: FormKind = "each"  # a response per talk, or one per voter with a grid or a pick
    stars: bool = False
    closing_question: bool = True


class Question(Struct):
    """One item of a form."""

    kind: Literal["dropdown", "choice", "stars", "grid", "paragraph"]
    title: str
    required: bool = False
    choices: Sequence[str] = ()
    rows: Sequence[str] = ()  # of a grid


class Form(Struct, rename="camel"):
    """A form to create. setup.gs reads its JSON."""

    purpose: FormPurpose
    title: str
    description: str
    questions: list[Question]
    collects_email: bool = True


def get_form_choice(talk: Talk) -> str:
    """Return `talk` as a choice in a form."""
    return to_form_choice(talk.title)


def can_ask_for_favourites(design: FormDesign, talks: Sequence[Talk]) -> bool:
    """Return whether there are enough `talks`, and addresses to join favourites to ratings."""
    competing_count = sum(talk.status == "competing" for talk in talks)
    return design.closing_question and design.kind == "each" and competing_count >= FAVOURITE_COUNT


def design_forms(talks: Sequence[Talk], settings: Settings, design: FormDesign) -> list[Form]:
    """Return the voting form and, if its answers would count, the closing question's form.

    Raise SetupError if none of `talks` is competing.
    """
    catalog = MessageCatalog(settings.language)
    competing = [get_form_choice(talk) for talk in talks if talk.status == "competing"]
    if not competing:
        raise SetupError("no_competing_talks")
    asks_favourites = can_ask_for_favourites(design, talks) and settings.method == "calibrated"

    if design.kind == "pick":
        title = _format_title("form_title_pick", settings, catalog)
        questions = [Question("choice", catalog.format("form_pick"), True, competing)]
        method = "pick"
    else:
        title = _format_title("form_title", settings, catalog)
        questions = _build_rating_questions(talks, design, catalog)
        method = "favourites" if asks_favourites else settings.method
    method_text = catalog.format(f"form_winner_{method}")
    description = f"{catalog.format(f'form_how_{design.kind}')}\n{method_text}"
    forms = [Form("form", title, description, questions, collects_email=design.kind == "each")]

    if asks_favourites:
        title = _format_title("form_title_closing", settings, catalog)
        description = f"{catalog.format('form_how_closing')}\n{method_text}"
        questions = [
            Question("dropdown", catalog.format(f"form_favourite_{rank}"), rank == 1, competing)
            for rank in range(1, FAVOURITE_COUNT + 1)
        ]
        forms.append(Form("closing", title, description, questions))
    return forms


def _format_title(code: str, settings: Settings, catalog: MessageCatalog) -> str:
    title = catalog.format(code)
    if settings.event:
        return catalog.format("form_titled", event=settings.event, title=title)
    return title


def _build_rating_questions(
    talks: Sequence[Talk], design: FormDesign, catalog: MessageCatalog
) -> list[Question]:
    titles = [get_form_choice(talk) for talk in talks if talk.status != "withdrawn"]
    labels = GENERATED_FORM_SCALES.get(catalog.language, GENERATED_FORM_SCALES["en"])
    if design.stars:
        labels = ["★" * count for count in range(1, STAR_COUNT + 1)]
    if design.kind == "grid":
        return [Question("grid", catalog.format("form_grid"), choices=labels, rows=titles)]
    rating_title = catalog.format("form_rating")
    return [
        Question("dropdown", catalog.format("form_talk"), True, titles),
        Question("stars" if design.stars else "choice", rating_title, True, labels),
        Question("paragraph", catalog.format("form_comment")),
    ]
