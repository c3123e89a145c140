"""A form under construction, and the phrases of each language."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.form_generator.truth import rank_by_relative

LANGUAGES = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("languages").glob("*.toml"))
}
SYLLABLES = ["zor", "plik", "vum", "qua", "brel", "oox", "snib", "gaw", "trel", "yif", "mub"]
TESTER = -1  # the person who submits a test response first


@dataclass
class Column:
    """A header and a cell for every row."""

    header: str
    cells: list[str]
    recreated_header: str | None = None  # set if the question may be recreated
    added_at_row: int = 0  # the sheet's row count when the column appeared


class Draft:
    """The state of a form under construction. A layout adds titles, people, votes and questions."""

    def __init__(self, random, kind):
        self.random = random
        self.kind = kind
        language = "en" if self.flip_coin(0.25) else random.choice(list(LANGUAGES))
        self.phrases = LANGUAGES[language]
        self.traits = [language]
        self.has_nonsense_headers = self.flip_coin(0.28)
        self.is_microsoft = False
        self.titles = []
        self.people = []  # who sent each row
        self.votes = []  # for each row, its list of votes
        self.questions = []  # the columns that hold the votes
        self.scale = None
        self.compute_result = rank_by_relative  # from rows of votes
        self.anonymous_row_count = 0  # rows received before a voter column existed
        self._nonsense_by_text = {}

    def flip_coin(self, probability, trait=None):
        """Return True with `probability`, and in that case record `trait`."""
        is_chosen = self.random.random() < probability
        if is_chosen and trait:
            self.add_trait(trait)
        return is_chosen

    def choose_trait(self, weights):
        """Choose, record and return one of the traits in `weights`, by weight."""
        trait = self.random.choices(list(weights), list(weights.values()))[0]
        self.add_trait(trait)
        return trait

    def add_trait(self, trait):
        """Record `trait`, unless it is recorded already."""
        if trait not in self.traits:
            self.traits.append(trait)

    def choose_phrase(self, key):
        """Return one of the language's phrases for `key`."""
        return self.random.choice(self.phrases[key])

    def choose_header(self, key):
        """Return a header for the organizer's question `key`, obfuscated if the form is."""
        return self.obfuscate(self.choose_phrase(key))

    def obfuscate(self, text):
        """Return `text`, or in a form with nonsense headers its fixed nonsense replacement."""
        if not self.has_nonsense_headers:
            return text
        self.add_trait("nonsense")
        while text not in self._nonsense_by_text:
            invented = "".join(self.random.sample(SYLLABLES, 3)).capitalize()
            if invented not in self._nonsense_by_text.values():
                self._nonsense_by_text[text] = invented
        return self._nonsense_by_text[text]
