"""Scales whose answers are words. Two different labels never get one score."""

from collections import Counter
from collections.abc import Mapping, Sequence

from talkrank.tabular.headers import WordPattern
from talkrank.tabular.scores import to_label_key

_MIDDLE = "普通|ふつう|どちらでもない|どちらともいえない|どちらとも言えない"
_VERY = ["とても", "非常に", "大変", "たいへん", "大"]
_SO_SO = "average|fair|ok|okay|neutral|satisfactory"
_NEITHER = "neutral|neither agree nor disagree|undecided"

# The scales that `init` asks on, from worst to best. Three of the five steps are above "good", so
# that a kind audience can still tell talks apart. No other scale has any of these labels, which
# gives each its score from the first vote on. Forms that are in use hold them: never reword one.
GENERATED_FORM_SCALES = {
    "en": ["Needs work", "Good talk", "Really good", "Exceptional", "One of the best ever"],
    "ja": ["いまひとつ", "良い発表", "かなり良い", "抜群に良い", "過去最高レベル"],
}

# Each from worst to best, with "|" between the words that forms use for one step. Where several
# scales hold every answer, the first is taken; all agree on the order.
_SCALES = [
    ["poor", "fair", "good", "very good", "excellent"],
    ["poor", "fair", "satisfactory", "very good", "excellent"],
    [
        *["very poor|very bad|terrible|awful", "poor|bad|below average", _SO_SO],
        *["good|above average", "excellent|great|outstanding|amazing"],
    ],
    ["very poor|very bad|terrible", "poor|bad", f"{_SO_SO}|acceptable", "good", "very good"],
    ["poor|bad", "fair", "average|satisfactory|ok|okay", "good", "excellent|very good|great"],
    ["poor|bad", _SO_SO, "good", "very good|great", "excellent|outstanding|amazing"],
    ["very poor", "poor", "fair|average", "good", "very good", "excellent"],
    [
        *["strongly disagree", "disagree|somewhat disagree", _NEITHER],
        *["agree|somewhat agree", "strongly agree"],
    ],
    [
        *["strongly disagree", "disagree", "somewhat disagree", _NEITHER],
        *["somewhat agree", "agree", "strongly agree"],
    ],
    [
        *["very dissatisfied|very unsatisfied", "dissatisfied|unsatisfied|somewhat dissatisfied"],
        "neutral|neither satisfied nor dissatisfied",
        *["satisfied|somewhat satisfied", "very satisfied"],
    ],
    [
        *["not at all useful", "slightly useful", "moderately useful|somewhat useful"],
        *["very useful", "extremely useful"],
    ],
    ["hated it", "disliked it|didn't like it", "it was ok|it was okay", "liked it", "loved it"],
    ["不満", "やや不満", _MIDDLE, "やや満足", "満足"],
    ["{very}不満", "不満|やや不満", _MIDDLE, "満足|やや満足", "{very}満足"],
    ["{very}不満", "不満", "やや不満", _MIDDLE, "やや満足", "満足", "{very}満足"],
    [
        *["{very}悪い|{very}悪かった", "悪い|悪かった|あまり良くない|あまり良くなかった", _MIDDLE],
        *["良い|よい|良かった|よかった", "{very}良い|{very}よい|{very}良かった|{very}よかった"],
    ],
    [
        *["悪い|悪かった|良くなかった", "やや悪い|やや悪かった|あまり良くなかった", _MIDDLE],
        *["やや良い|やや良かった", "良い|良かった"],
    ],
    [
        *["全くそう思わない", "そう思わない|あまりそう思わない", _MIDDLE],
        *["そう思う", "{very}そう思う|強くそう思う"],
    ],
    ["非常不满意|很不满意", "不满意", "一般", "满意", "非常满意|很满意"],
    ["mauvais", "moyen|passable", "bien|bon", "très bien|très bon", "excellent"],
    ["muy mala|muy malo", "mala|malo", "regular", "buena|bueno", "excelente|muy buena|muy bueno"],
    ["매우 불만족", "불만족", "보통", "만족", "매우 만족"],
    ["sehr unzufrieden", "unzufrieden", "neutral", "zufrieden", "sehr zufrieden"],
    ["péssimo", "ruim", "regular", "bom", "ótimo|excelente"],
    ["そう思わない", "あまりそう思わない", _MIDDLE, "ややそう思う", "そう思う"],
    *GENERATED_FORM_SCALES.values(),
]

# Which end a word leans to. This only tells a scale's direction, or orders a question's answers.
_BAD = WordPattern(
    r"worst|worse|poor|bad|weak|awful|terrible|boring|lowest|least|ugh|meh|dis(?:satisfied|liked)"
    r"|not (?:good|useful|great)|schlecht\w*|mangelhaft|unzufrieden"
    r"|insatisfech[ao]|mal[ao]?|peor|pésim[ao]"
    r"|mauvaise?|dålig\w*|sämst\w*|missnöjd|huono\w*",
    "悪|不満|最低|良くな|나쁨|나쁘|불만|최악|差",
)
_GOOD = WordPattern(
    r"best|good|great|excellent|superb|outstanding|amazing|strong|favou?rite|highest|top|loved?"
    r"|wow|satisfied|gut|beste?[nrs]?|ausgezeichnet|zufrieden|satisfech[ao]|buen[ao]?|mejor|excelente|bien"
    r"|meilleure?|bra|bästa?|utmärkt|nöjd|hyvä|paras|erinomainen",
    "良|最高|満足|素晴|一番|좋|만족|최고|好",
)


def _scores(steps: list[str]) -> dict[str, float]:
    scores = {}
    for score, step in enumerate(steps, 1):
        for label in step.split("|"):
            for very in _VERY:
                scores[to_label_key(label.replace("{very}", very))] = float(score)
    return scores


KNOWN_SCALES = list(map(_scores, _SCALES))
KNOWN_LABELS = frozenset().union(*KNOWN_SCALES)


def polarity(text: str) -> int:
    """1 for praise, -1 for blame, and 0 for neither or for words that we do not know."""
    if _BAD.search(text):
        return -1
    return 1 if _GOOD.search(text) else 0


def match_known_labels(words: Counter[str], numbers: Counter[float]) -> dict[str, float]:
    """The scores of those `words` that fit one known scale, each on a step of its own."""
    scale = max(KNOWN_SCALES, key=lambda scale: len(_one_a_step(words, scale)))
    seen = _one_a_step(words, scale)
    if numbers.total() * 20 <= words.total() or len(seen) > 2:
        return seen
    # Words among digits stand for the two ends. If an end also comes as a digit, they are strays.
    top = 10.0 if any(5 < number < 10 for number in numbers) else 5.0
    middle = (1 + max(scale.values())) / 2
    ends = {word: top if score > middle else 1.0 for word, score in seen.items() if score != middle}
    taken = Counter([*ends.values(), *numbers])
    return {word: end for word, end in ends.items() if taken[end] == 1}


def _one_a_step(words: Counter[str], scale: dict[str, float]) -> dict[str, float]:
    """Where two words share a step, the commoner keeps it."""
    by_step = {scale[word]: word for word, _ in reversed(words.most_common()) if word in scale}
    return {word: step for step, word in by_step.items()}


def known_order(labels: Sequence[str]) -> bool | None:
    """Whether the labels go from worse to better. None unless a known scale orders two of them."""
    keys = list(map(to_label_key, labels))
    scale = max(KNOWN_SCALES, key=lambda scale: len({scale[key] for key in keys if key in scale}))
    steps = [scale[key] for key in keys if key in scale]
    if len(set(steps)) < 2 or steps not in (sorted(steps), sorted(steps, reverse=True)):
        return None
    return steps[0] < steps[-1]


def likely_order(words: Counter[str], known: Mapping[str, float]) -> list[str]:
    """A guess at the order from worst to best, to offer in a question.

    Known words keep their order. The others go by what they lean to and then, since audiences
    are kind, by how often they are chosen.
    """
    if 2 * len(known) < len(words):  # too few to place the others by
        known = {}
    low = min(known.values(), default=0)
    high = max(known.values(), default=0)

    def guess(word: str) -> tuple[float, int]:
        if word in known:
            return known[word], 0
        scale = next((scale for scale in KNOWN_SCALES if word in scale), None)
        if scale and known:
            return scale[word], 1
        lean = 2 if 2 * words[word] > words.total() else polarity(word)
        return (low + high) / 2 + lean * (high - low + 1), words[word]

    return sorted({*known, *words}, key=lambda word: (guess(word), word))
