"""Flags contact details, strong language and voters' names in a comment. It rewrites nothing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from talkrank.text import EMAIL_PATTERN, normalize_text

# Each has a message whose code is "flag_" and its value.
Flag = Literal[
    "email",
    "phone",
    "handle",
    "profile",
    "link",
    "name",
    "maybe_name",
    "rude",
    "deleted",
    "duplicate",
]
NON_HIDING_FLAGS: frozenset[Flag] = frozenset({"link", "maybe_name"})  # any other hides the comment

_TLD = r"(?:com|org|net|edu|io|dev|me|co|jp|uk|de|fr)(?![a-z])"
_DOT = r"(?:\.| dot | ?[\[({]dot[\])}] ?|ドット)"
_OBFUSCATED_EMAIL = re.compile(
    rf"(?:[\[({{]at[\])}}]|@|アット(?:マーク)?|[★☆]) ?[a-z0-9-]{{1,63}} ?{_DOT} ?{_TLD}"
    rf"| at [a-z0-9-]{{1,63}}(?: dot | ?[\[({{]dot[\])}}] ?){_TLD}"
    r"|(?:[a-z0-9]@| at )(?:gmail|hotmail|icloud|protonmail|docomo|ezweb)(?![a-z])"
    rf"| at (?:outlook|yahoo)\.{_TLD}"
)
_NETWORKS = (
    "twitter|insta(?:gram)?|ig|discord|telegram|whatsapp|wechat|skype|linkedin|github|mastodon"
    "|bluesky|facebook|slack|signal|line|x|ツイッター|インスタ|ライン"
)
_HANDLE = re.compile(
    r"(?<![a-z0-9_.])@(?!\d+(?:[ap]m)?(?![a-z0-9_]))[a-z0-9_]{2}"
    r"|[a-z]{2}#\d{4}(?!\d)|(?<![a-z0-9/])u/[a-z0-9_]{3}"
    rf"|(?<![a-z])(?:{_NETWORKS}) ?の?(?:id|handle|name|アカウント) ?(?::|is |は) ?[a-z0-9_]{{3}}"
    rf"|(?:^|[.,!。、(] ?|my )(?:{_NETWORKS}) ?(?::|は) ?[a-z0-9_.]{{3,40}}(?: ?[^ a-z0-9_.]|$)"
    rf"|(?<![a-z])my (?:{_NETWORKS}) is |(?<![a-z])(?:me|i'm \S{{2,40}}) on (?:{_NETWORKS})\b"
)
_PROFILE = re.compile(
    r"(?<![a-z0-9-])(?:(?:linkedin|twitter|x|facebook|fb|instagram|github|gitlab|tiktok|reddit"
    r"|medium|qiita|note|connpass|wantedly|calendly|discord|speakerdeck)\.com"
    r"|(?:t|wa|m|line|about|fb)\.me|bsky\.app|threads\.(?:net|com)|zenn\.dev|dev\.to|discord\.gg"
    r"|lnkd\.in|linktr\.ee|lin\.ee|orcid\.org|researchmap\.jp|keybase\.io)/\S"
    r"|\.[a-z]{2,12}/[@~]\w|\w\.(?:bsky\.social|github\.io)"
)
_LINK = re.compile(rf"https?://|www\.|[a-z0-9]\.{_TLD}")

_DATE_OR_TIME = re.compile(
    r"(?<![\d+./-])(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d)"
    r"(?![-/.]?\d)|(?<!\d)\d\d?:\d\d"
)
_DIGITS = re.compile(r"\+?\(?\d(?:[ ()./ー―・の-]{0,3}\d){6,}")
_NOT_A_PHONE = re.compile(
    r"\d(?:\D+\d)+"  # 1 2 3 4 5 6 7
    r"|(?:19|20)\d\d(?:\D+(?:19|20)\d\d)+"  # years
    r"|[1-9]\d{0,2}(?:[ .]?\d{3})?(?:[ .]?000){2,}"  # millions
    r"|\d{1,2}\.\d+|(?:\d{1,2}[./]\d{1,2}[ -]*){1,3}"  # 3.14159265, and 4.5/5.0
)
_SHORT_PHONE = re.compile(
    r"\d{3}-\d{4}|\d{4}[ -]\d{4}|\d\d(?:[ .-]\d\d){3}|\d{3} \d\d \d{3}|\d{7}[1-9]"
)
_CALL_REQUEST = re.compile(r"\b(?:call|phone|tel|text me|ring|mobile|whatsapp)\b|電話|携帯|連絡")
_MIN_LONG_PHONE_DIGITS = 9

# Only unmistakable words. No list can detect abuse, which is why a person reads every comment.
_INSULTS = (
    r"idiot\w*|moron\w*|stupid|loser|ugly|bitch\w*|bastard|asshole|arsehole|cunt|slut|whore"
    r"|retard(?:ed)?|(?:mother)?f+u+c+k\w*|(?:bull)?shit\w*|shut up|kill yourself"
    r"|fck\w*|fuk(?:ing?|ed)?|stfu|dumbass|dickhead|you suck|(?:talk|speaker|this) suck(?:s|ed)"
)
_RUBBISH = r"(?:^|\b(?:is|was|total|utter|pure|complete|absolute) )(?:garbage|trash|rubbish|crap)"
_MASK = r"*#@$%!_1×○●"  # what a writer substitutes for a letter
# The first letter, then each other letter or a mask. A digit or "!" must precede a letter.
_MASKED_SWEAR_WORDS = [
    rf"{word[0]}(?=[a-z]{{0,{len(word) - 2}}}(?:[*#@$%×○●]|[!_1][a-z]))"
    + "".join(f"[{letter}{_MASK}]" for letter in word[1:])
    for word in ("fuck", "shit", "bitch", "cunt", "asshole", "bastard", "idiot")
]
_RUDE_ENGLISH = re.compile(
    rf"\b(?:{_INSULTS})\b|{_RUBBISH}(?= ?[.!,]|$)"
    rf"|(?<![a-z0-9])(?:bull|mother)?(?:{'|'.join(_MASKED_SWEAR_WORDS)})"
    r"|\bf\*+(?:k|ing)|\bf([ .-])u\1c\1k"
)
# A rude word in kana can be a substring of a harmless one: ジョブス, タクソノミー, ばかり.
_RUDE_JAPANESE = re.compile(
    r"死ね(?![るなま])|氏ね|消えろ|黙れ|馬鹿|阿呆|無能|きもい|きめえ|うざい|うぜえ"
    r"|(?<![ァ-ー])(?:(?:バカ|アホ|クソ|クズ|ブス)(?![ァ-ー])|(?:キモ|ウザ)[いイすっ]"
    r"|クソ(?:ゲー|トーク|セッション|プレゼン|スライド|ワロ)|バカヤロ|ゴミ(?:クズ|カス))"
    r"|(?<![ァ-ー一-鿿])(?:ゴミ|カス)(?=$|[^\wー]|w|だ|です|でした|かよ|やん|じゃ|すぎ|過ぎ"
    r"|みたい|のよう|以下|同然|発表|トーク|セッション|プレゼン|スライド)"
    r"|(?<!\w)(?:ばか|あほ|くそ|ごみ|くず|しね)(?=$|\W|w|だ|です|じゃ|かよ|みたい|すぎ|つま)"
)
# Idioms in which such a word insults nobody.
_HARMLESS_IDIOMS = re.compile(
    r"(?:馬鹿|バカ)(?:に[はも]?(?:でき|出来|なら|なり)|売れ|受け|うけ|ウケ|正直|丁寧)"
    r"|(?:親|筋肉|技術)(?:馬鹿|バカ)"
    r"|(?:馬鹿|バカ|アホ|クソ)(?:みたいに|ほど)?(?:面白|おもしろ|楽し|良|よ|速|便利)"
    r"(?:い|かった|で|$)"
    r"|\b(?:no|not a|my) stupid questions?|\bstupid(?= simple| fast| easy)|\bthe bad,? and the ugly"
)

# Common Japanese surnames with their readings, since a name is often typed in kana.
# A reading that is also a common word, such as もり or はやし, is omitted.
_SURNAME_READINGS = """
    佐藤:さとう 鈴木:すずき 高橋:たかはし 田中:たなか 伊藤:いとう 渡辺:わたなべ 渡邊:わたなべ
    山本:やまもと 中村:なかむら 小林:こばやし 加藤:かとう 吉田:よしだ 山田:やまだ 佐々木:ささき
    山口:やまぐち 松本:まつもと 井上:いのうえ 木村:きむら 斎藤:さいとう 斉藤:さいとう 清水:しみず
    山崎:やまざき 池田:いけだ 橋本:はしもと 阿部:あべ 石川:いしかわ 山下:やました 中島:なかじま
    石井:いしい 小川:おがわ 前田:まえだ 岡田:おかだ 長谷川:はせがわ 藤田:ふじた 後藤:ごとう
    近藤:こんどう 村上:むらかみ 遠藤:えんどう 青木:あおき 坂本:さかもと 福田:ふくだ 太田:おおた
    西村:にしむら 藤井:ふじい 金子:かねこ 岡本:おかもと 藤原:ふじわら 中野:なかの 三浦:みうら
    原田:はらだ 中川:なかがわ 松田:まつだ 竹内:たけうち 小野:おの 田村:たむら 中山:なかやま
    和田:わだ 石田:いしだ 森田:もりた 上田:うえだ 内田:うちだ 柴田:しばた 酒井:さかい 宮崎:みやざき
    横山:よこやま 高木:たかぎ 安藤:あんどう 宮本:みやもと 大野:おおの 小島:こじま 工藤:くどう
    谷口:たにぐち 今井:いまい 高田:たかだ 丸山:まるやま 増田:ますだ 杉山:すぎやま 村田:むらた
    大塚:おおつか 小山:こやま 藤本:ふじもと 平野:ひらの 新井:あらい 河野:こうの 上野:うえの
    野口:のぐち 武田:たけだ 松井:まつい 千葉:ちば 菅原:すがわら 岩崎:いわさき 久保:くぼ
    木下:きのした 佐野:さの 野村:のむら 松尾:まつお 菊地:きくち 杉本:すぎもと 市川:いちかわ
    林: 森: 原:
"""
_TO_KATAKANA = {code: code + ord("ァ") - ord("ぁ") for code in range(ord("ぁ"), ord("ゖ") + 1)}
_SPELLINGS_BY_SURNAME = {
    kanji: {kanji, reading, reading.translate(_TO_KATAKANA)} - {""}
    for kanji, reading in (entry.split(":") for entry in _SURNAME_READINGS.split())
}
_SURNAMES = frozenset().union(*_SPELLINGS_BY_SURNAME.values())

_CJK = "\u3040-\u30ff\u3400-\u9fff々\uac00-\ud7af"  # kana, Chinese characters and hangul
_WORD = re.compile(rf"[^\W\d_{_CJK}]+")
_CJK_RUN = re.compile(rf"[{_CJK}]+")
_KANJI = re.compile("[\u3400-\u9fff々\uac00-\ud7af]+")  # and hangul, which is as specific
_ACCENTS = re.compile("[\u0300-\u036f]")
_FULL_NAME_LENGTHS = range(3, 8)  # in characters, without spaces
_MIN_NAME_PART_LENGTH = 3  # letters of a name inside an address such as bobsmith@

# Names, and parts of addresses, that a comment is more likely to use as ordinary words.
_COMMON_WORDS = frozenset(
    """will may mark bill grace hope joy art max pat rob sue ray dawn faith rich frank drew chase
    grant guy jack page rose summer april june august major miles price read reed hall young long
    short strong best good love green brown white black gray grey day field wood stone hill lane
    park key case cook king law low sharp smart swift wise fine bright clear real true power rust
    ruby dean don won he she it we me my you an so do to in on no at as is be of or by go hi oh ok
    am can the and for not all one new big just very more here this that with from de la le van von
    der el al mr mrs ms dr prof info mail contact hello admin test user dev data team work tech code
    web app talk talks demo great nice cool thanks thank guest voter judge attendee speaker anon
    anonymous nothing everything something anything everyone nobody same lots much nor well also
    beginner newbie newcomer student developer engineer designer manager teacher researcher fan
    first sound audio slides content back over right was been being up out happy glad sorry sure
    agreed but still only even learned excellent amazing awesome really""".split()  # noqa: SIM905
)
_NAME = r"([^\W\d_]{2,30})"
_SURNAME = r"(?: [A-Z][^\W\d_]{0,30}\.?)?"
# Contexts in which a word can only be the writer's name, if it is a name at all.
_SIGNATURES = [
    re.compile(pattern)
    for pattern in (
        rf"(?:^|[.!?,\n] ?|(?i:hi|hey|hello|it's) ){_NAME}{_SURNAME} here(?= ?[^\w ]| from|$)",
        rf"(?i:\b(?:my name is|my name's|call me|ask for)) {_NAME}",
        rf"(?:[.!?。\n]\s?(?:--?|[–—~])|(?i:regards|cheers|sincerely|signed),?)\s?{_NAME}{_SURNAME}\W?$",
        rf"(?i:\b(?:this is|i am|i'm|it's)) {_NAME}{_SURNAME} from\b",
    )
]
_INTRODUCTION = re.compile(r"と申します|(?:名前|私|わたし|僕)は.{1,10}と(?:言|い)います")
_NAME_SUFFIX = re.compile(r"です|でした|と申|と言|より|\W{0,3}$")
_TITLED_NAME = re.compile(rf"(?i)\b(?:mr|mrs|ms|miss|dr|prof)\.? {_NAME}")
_HONORIFIC = re.compile(r"[ -]?(?:さん|くん|君|ちゃん|さま|様|氏|先生|先輩)|-(?:san|kun|chan)\b")
# "It's Suzuki": at the start of a sentence, or after a greeting or a place of work.
_SELF_IDENTIFICATION = re.compile(
    r"(?:^|(?<=[\Wのはも]))(?=(\w{1,6}?)(?:です(?![かねよ])|でした|でーす|っす|と[言い]います|より\W*$))"
)
_MAX_SURNAME_LENGTH = 6  # characters


def find_flags(comment: str) -> set[Flag]:
    """Return the flags that depend only on the text of `comment`, and not on the voters."""
    text = normalize_text(comment)
    has_address = "[e-mail]" in text or ("@" in text and EMAIL_PATTERN.search(text))
    has_email = has_address or _OBFUSCATED_EMAIL.search(text)
    has_profile = _PROFILE.search(text)
    rest = _HARMLESS_IDIOMS.sub("~", text)
    matches: dict[Flag, object] = {
        "email": has_email,
        "phone": _has_phone_number(text),
        "handle": _HANDLE.search(text),
        "profile": has_profile,
        "link": not (has_profile or has_email) and _LINK.search(text),
        "rude": _RUDE_ENGLISH.search(rest) or (not rest.isascii() and _RUDE_JAPANESE.search(rest)),
    }
    return {flag for flag, match in matches.items() if match}


class NameDetector:
    """Detects the names of one form's voters. `people` has their typed names and addresses."""

    def __init__(self, people: Iterable[str]) -> None:
        self._full_names: set[str] = set()  # two words in either order, or CJK characters
        self._words: set[str] = set()
        self._cjk_parts: set[str] = set()  # surnames and given names, in kanji or kana
        for person in people:
            words = _split_name(person)
            for first, second in pairwise(words):
                if len(first) > 1 < len(second) and not {first, second} <= _COMMON_WORDS:
                    self._full_names |= {f"{first} {second}", f"{second} {first}"}
            self._full_names.add("".join(_CJK_RUN.findall(_strip_accents(person))))
            if "@" not in person:
                self._words.update(words)
                self._cjk_parts |= _split_cjk_name(person)

    def find_flag(self, comment: str, writer: Sequence[str], talk_text: str) -> Flag | None:
        """Return "name", "maybe_name" or None for `comment`.

        `writer` has the name and address cells of its row, and `talk_text` the title and speaker.
        "name" is the writer's name, an introduction or a signature, or any voter's name in full or
        with an honorific such as Mr or さん. "maybe_name" is a common word that is also the
        writer's name, or another voter's first name.
        """
        text = _strip_accents(comment)
        talk_text = _strip_accents(talk_text).lower()
        talk = _TalkText(set(_WORD.findall(talk_text)), talk_text.replace(" ", ""))
        own_words = {word for person in writer for word in _split_name(person) if len(word) > 1}
        signatures = [word for pattern in _SIGNATURES for word in pattern.findall(text)]
        words = list(_WORD.finditer(text))
        if (
            any(word.lower() in own_words or _is_proper_noun(word, talk) for word in signatures)
            or _has_writer_name(words, own_words, talk)
            or self._has_full_name(words, own_words, talk)
            or self._has_honorific_name(text, talk)
            or (not text.isascii() and self._has_cjk_name(text, talk))
            or (not text.isascii() and _has_cjk_writer_name(text, writer, talk))
        ):
            return "name"
        for word in words:
            key = word[0].lower()
            if key in own_words or (key in self._words and _is_proper_noun(word[0], talk)):
                return "maybe_name"
        return None

    def _has_full_name(self, words: list[re.Match[str]], own: set[str], talk: _TalkText) -> bool:
        """Match any voter's name, or two of the writer's `own` words, as in "Will Young"."""
        return any(
            (first != second and {first, second} <= own)
            or (f"{first} {second}" in self._full_names and not {first, second} <= talk.words)
            for first, second in pairwise(word[0].lower() for word in words)
        )

    def _has_honorific_name(self, text: str, talk: _TalkText) -> bool:
        """Match Mr Stone, Ito-san and 田中さん, but not 林さん within 小林さん."""
        names = _TITLED_NAME.findall(text)
        for honorific in _HONORIFIC.finditer(text):
            end = honorific.start()
            names += _WORD.findall(text[max(end - 30, 0) : end].rpartition(" ")[2])[-1:]
            for start in range(max(end - _MAX_SURNAME_LENGTH, 0), end):
                name = text[start:end]
                is_whole = len(name) > 1 or not _KANJI.fullmatch(text[start - 1 : start])
                if name in self._cjk_parts and is_whole and not talk.has_cjk_name(name):
                    return True
        return bool({name.lower() for name in names} & self._words - talk.words)

    def _has_cjk_name(self, text: str, talk: _TalkText) -> bool:
        """Match a voter's full name, or すずきです with a common surname or a voter's name."""
        for name in _SELF_IDENTIFICATION.findall(text):
            is_voter = len(name) > 1 and name in self._cjk_parts  # 愛 alone is also a word
            if (name in _SURNAMES or is_voter) and not talk.has_cjk_name(name):
                return True
        for run in _CJK_RUN.findall(text.replace(" ", "")):
            for length in _FULL_NAME_LENGTHS:
                names = {run[start : start + length] for start in range(len(run) - length + 1)}
                if any(name not in talk.unspaced for name in names & self._full_names):
                    return True
        return False


class _TalkText(NamedTuple):
    """A talk's title and speaker, which any comment on it may mention."""

    words: set[str]
    unspaced: str

    def has_cjk_name(self, name: str) -> bool:
        """Whether the text has `name`, or a surname with that reading."""
        surnames = [kanji for kanji, names in _SPELLINGS_BY_SURNAME.items() if name in names]
        return any(spelling in self.unspaced for spelling in [name, *surnames])


def _has_phone_number(text: str) -> bool:
    if not _DIGITS.search(text):
        return False
    for number in _DIGITS.findall(_DATE_OR_TIME.sub(";", text)):
        is_long = sum(map(str.isdigit, number)) >= _MIN_LONG_PHONE_DIGITS or number[0] in "+0("
        is_plausible = is_long or _SHORT_PHONE.fullmatch(number) or _CALL_REQUEST.search(text)
        if is_plausible and not _NOT_A_PHONE.fullmatch(number):
            return True
    return False


def _strip_accents(text: str) -> str:
    """Also normalize the width of characters. José becomes Jose."""
    if text.isascii():
        return text
    stripped = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", stripped).replace("’", "'")


def _split_name(person: str) -> list[str]:
    """Return the words of a name, or of an address before its @."""
    return _WORD.findall(_strip_accents(person).partition("@")[0].lower())


def _split_cjk_name(person: str) -> set[str]:
    """Return the parts of a name in kanji or kana, with the other spellings of a common surname."""
    runs = _CJK_RUN.findall(_strip_accents(person))
    parts = set(runs)
    if len(runs) == 1:  # no space shows where the surname ends
        prefixes = [runs[0][:length] for length in range(1, _MAX_SURNAME_LENGTH)]
        parts.update([prefix for prefix in prefixes if prefix in _SURNAMES][-1:])
        parts.update(filter(_KANJI.fullmatch, prefixes[1:3]))
    return parts.union(*(_SPELLINGS_BY_SURNAME.get(part, ()) for part in parts))


def _is_proper_noun(word: str, talk: _TalkText) -> bool:
    key = word.lower()
    return word.istitle() and len(word) > 1 and key not in _COMMON_WORDS and key not in talk.words


def _has_writer_name(words: list[re.Match[str]], own: set[str], talk: _TalkText) -> bool:
    """Match one of the writer's `own` words, or a name at either end of one."""
    for word in words:
        key = word[0].lower()
        if key in own:
            if word[0].istitle() and word.string.startswith(" here", word.end()):
                return True
            if key not in talk.words and (key not in _COMMON_WORDS or _is_used_as_name(word)):
                return True
        elif _is_proper_noun(word[0], talk):
            is_affix = any(part.startswith(key) or part.endswith(key) for part in own)
            if is_affix and len(key) >= _MIN_NAME_PART_LENGTH:
                return True
    return False


def _is_used_as_name(word: re.Match[str]) -> bool:
    """Whether a common word is capitalized inside a sentence, or stands alone at the very end."""
    before = word.string[max(word.start() - 10, 0) : word.start()].rstrip(" ")
    after = word.string[word.end() : word.end() + 10]
    starts_sentence = not before or before[-1] in ".!?\n"
    if not _WORD.search(after) and before and not before[-1].isalnum():
        return True
    return word[0].istitle() and (not starts_sentence or after.startswith((" from", ":", ",")))


def _has_cjk_writer_name(text: str, writer: Sequence[str], talk: _TalkText) -> bool:
    """A name without a space may split anywhere, and a single character occurs in many words."""
    for run in _CJK_RUN.findall(_strip_accents(" ".join(writer))):
        for part in {run, *filter(_KANJI.fullmatch, (run[:1], run[:2], run[-2:]))}:
            is_specific = len(part) > 2 or (len(part) == 2 and _KANJI.fullmatch(part))
            if is_specific and part in text and part not in talk.unspaced:
                return True
            for before, after in pairwise(text.split(part)):  # 林です, but not 森林です
                if not _KANJI.fullmatch(before[-1:]) and _NAME_SUFFIX.match(after):
                    return True
    return bool(_INTRODUCTION.search(text))
