"""A question about how to read a form, with the options that answer it."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple, override

from talkrank.config.settings import to_flag
from talkrank.errors import SetupError
from talkrank.i18n.catalog import Message, MessageCatalog
from talkrank.model.schema import ColumnRole
from talkrank.tabular.table import Column

MAX_OPTIONS = 12


class SchemaOption(NamedTuple):
    """One answer: the `code` and `params` of its description, and the `settings` that select it."""

    code: str
    params: Mapping[str, object]
    settings: Mapping[str, str]
    follow_up: SchemaOption | None = None  # answers the question that this option raises next

    def followed_by(self, other: SchemaOption) -> SchemaOption:
        """Return both options as one, so that the organizer is asked once."""
        return self._replace(settings={**self.settings, **other.settings}, follow_up=other)

    @property
    def descriptions(self) -> list[Message]:
        """One sentence for this option, and one for each follow-up."""
        rest = self.follow_up.descriptions if self.follow_up else []
        return [Message(self.code, **self.params), *rest]

    @property
    def flags(self) -> str:
        """The settings as they are typed into a shell, or pasted into the Settings tab."""
        words = []
        for name, value in self.settings.items():
            words += [to_flag(name), value]
        return shlex.join(words)


MEAN_METHOD_OPTION = SchemaOption("answer_mean", {}, {"method": "mean"})


class AmbiguousSchemaError(SetupError):
    """Several schemas fit the form, with different results. `options` has the likeliest first."""

    def __init__(self, code: str, options: Sequence[SchemaOption], /, **params: object) -> None:
        super().__init__(code, **params)
        self.options = list(options[:MAX_OPTIONS])
        self.roles: Sequence[ColumnRole] = ()  # the reader's best guesses, once it has any
        self.response_count: int | None = None  # the number of rows that the reader had

    def with_mean_method(self) -> AmbiguousSchemaError:
        """Return this error with `method = mean` in every option, for a form without voters."""
        options = [
            option._replace(settings={**option.settings, "method": "mean"})
            for option in self.options
        ]
        return AmbiguousSchemaError(self.code, options, **self.diagnostic.params, by_mean=True)

    @property
    def question(self) -> Message:
        """The question without its options."""
        if "by_mean" in self.diagnostic.params:
            return Message("ask_also_by_mean", question=self.diagnostic)
        return self.diagnostic

    @override
    def format(self, catalog: MessageCatalog) -> str:
        lines = [catalog.render(self.question)]
        for number, option in enumerate(self.options, 1):
            lines.append(f"  {number}. {' '.join(map(catalog.render, option.descriptions))}")
        lines.append(catalog.format("how_to_answer"))
        lines += [f"try: {option.flags}" for option in self.options]
        return "\n".join(lines)


def format_column_letters(columns: Sequence[Column]) -> str:
    """Return the letters of `columns` as the value of a setting."""
    return ",".join(column.letter for column in columns)
