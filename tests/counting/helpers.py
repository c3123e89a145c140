"""Helpers that several counting tests share."""

from dataclasses import replace


def get_codes(document):
    """Return the diagnostic codes in a JSON result, in order."""
    return [diagnostic["code"] for diagnostic in document["diagnostics"]]


def select_votes(event, index):
    """Return a simulated `event` with only the votes at `index`."""
    columns = ("voter", "talk", "score", "seconds")
    return replace(event, **{name: getattr(event, name)[index] for name in columns})
