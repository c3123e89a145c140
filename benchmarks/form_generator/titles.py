"""The talks' titles."""

STYLES = {
    "plain titles": 8,
    "numbered titles": 2,
    "title starts with a number": 2,
    "title like a question": 2,
    "title with a colon or brackets": 2,
    "title with a comma": 2,
}
UNUSUAL_TITLE_KEYS = {
    "title starts with a number": "number_titles",
    "title like a question": "question_titles",
    "title with a colon or brackets": "marked_titles",
    "title with a comma": "comma_titles",
}


def choose_titles(draft, min_count=2, commas=True):
    """Set `draft.titles` to between `min_count` and 12 distinct titles."""
    random = draft.random
    title_count = random.randint(min_count, random.choice([6, 12]))
    titles = random.sample(draft.phrases["titles"], title_count)
    styles = dict(STYLES)
    if not commas:
        del styles["title with a comma"]
    style = draft.choose_trait(styles)
    if style == "numbered titles":
        titles = [f"{number}. {title}" for number, title in enumerate(titles, 1)]
    elif style in UNUSUAL_TITLE_KEYS:
        unusual_titles = draft.phrases[UNUSUAL_TITLE_KEYS[style]]
        chosen = random.sample(unusual_titles, random.randint(1, min(len(unusual_titles), 2)))
        titles[: len(chosen)] = chosen
        random.shuffle(titles)
    draft.titles = titles
