"""Multilingual word lists that column headers are matched against."""

import re
from functools import cached_property, lru_cache

from talkrank.text import normalize_text


class WordPattern:
    """Regexes of normalized words: `words` match at word boundaries, and `unspaced` anywhere."""

    def __init__(self, words: str, unspaced: str = "(?!)") -> None:
        self._source = rf"(?<![a-zà-ÿ])(?:{words})(?![a-zà-ÿ])|{unspaced}"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def fullmatch(self, header: object) -> bool:
        """Return whether `header` is exactly one of the words, apart from a trailing note."""
        return bool(self._pattern.fullmatch(_strip_annotation(header)))

    def search(self, header: object) -> bool:
        """Return whether `header` contains one of the words."""
        return bool(self._pattern.search(_normalize_header(header)))


# The header of the first column that Forms writes.
TIMESTAMP = WordPattern(
    "time ?stamp|completion time|zeitstempel|horodateur|marca temporal|carimbo de data/hora"
    "|tidsstämpel|informazioni cronologiche|sygnatura czasowa|marcaj de timp",
    "タイムスタンプ|完了時刻|타임스탬프|時間戳記|时间戳记?",
)


# The remaining lists are only hints, which schema inference weighs against the responses. A form
# with other words is still inferred from its responses, or the organizer is asked.
FORM_TAB = WordPattern(
    r"(?:form responses|formularantworten|réponses au formulaire|respuestas de formulario"
    r"|respostas ao formulário|フォームの回答|설문지 응답 시트|表單回應) ?\d*|第 ?\d+ ?张表单回复"
)
TIME = WordPattern(
    "time|date|date ?time|when|(?:submitted|voted|created|sent)(?: at| on)?"
    "|(?:start|vote|last modified) time",
    "日時|時刻|開始時刻",
)

# People
MAIL = WordPattern(
    r"(?:your )?e-?mail(?:[ -]?add?ress?e?)?|user ?name|adresse e-mail|e-post(?:adress)?"
    "|(?:dirección de )?correo electrónico|endereço de e-mail",
    "メール(?:アドレス)?|ユーザー名|이메일 주소|電子郵件地址|电子邮件地址",
)
_PERSON = (
    "voter|viewer|attendee|respondent|participant|user|judge|juror|jury|rater|reviewer|grader|guest"
    "|evaluator|adjudicator|assessor|badge|jurado|juez|domare|tuomari|juré|giudice|avaliador"
)
_PERSON_UNSPACED = "視聴者|投票者|回答者|参加者|審査員|評価者|심사위원|평가자|참가자|評審|评委"
PERSON = WordPattern(_PERSON, _PERSON_UNSPACED)
HONORIFIC = WordPattern(
    r"(?:mrs?|ms|miss|dr|prof|mme|m|herr|frau|sra?)\.? \w+", r"\w{1,5} ?(?:先生|さん|老师)"
)
NAME = WordPattern(
    r"(?:what is |what's |enter )?(?:your )?(?:full |first |nick ?)?name|who are you|handle"
    rf"|(?:{_PERSON})(?:'s)?(?: ?(?:name|id|number|no|#))?|(?:scored|judged|rated) by"
    "|(?:votre |ton |tu |su |seu |dein |ihr |ditt )?(?:nom|nombre|nome|name|namn|naam|nimi)",
    rf"(?:お?名前|氏名|ニックネーム|이름|성함|姓名)(?:を.*|[을를] .*)?|(?:{_PERSON_UNSPACED})名?",
)
ANONYMOUS = WordPattern(r"an[oó]n(?:ym|im)?\w{0,4}|no name|nobody|nimetön", "匿名|名無し|익명")
OPTIONAL = WordPattern("optional|if you", "任意")

# Talks
_TALK = (
    "talks?|sessions?|presentations?|title|lecture|workshop|pitch|poster|project|class|course"
    "|film|movie|item|entry|lt|team|group|table|finalist|vortrag|projekt|conférence|présentation|charla"
    "|ponencia|proyecto|equipo|palestra|föredrag|esitys"
)
_TALK_UNSPACED = (
    "セッション|発表|講演|トーク|タイトル|演題|チーム|作品|발표|세션|프로젝트|팀|演講|演讲|議程"
)
TALK = WordPattern(_TALK, _TALK_UNSPACED)
WHICH = WordPattern(
    "which|what|select|choose|welche[rnms]?|quelle?|qué|cuál|qual|vilke[nt]", "どの|어느"
)
TALK_NAME = WordPattern(
    rf"(?:(?:which|what|select|choose|pick) (?:the |a |your )?)?(?:{_TALK})"
    r"(?: (?:title|name|id|number|no|#))?",
    f"(?:{_TALK_UNSPACED})(?:名|タイトル|番号)?",
)
SPEAKER = WordPattern("speakers?|presenters?", "発表者|登壇者|講演者|발표자")
TRACK = WordPattern("(?:which )?track", "トラック")
PART_OF_DAY = WordPattern(
    "track|room|slot|day|morning|afternoon|evening", "トラック|会場|午前|午後"
)

# Scores
RATING = WordPattern(
    "rate|ratings?|scores?|stars?|votes?|grade|points|overall|satisfaction|satisfied"
    "|how (?:was|were|good)(?: it)?|how (?:useful|helpful|valuable|interesting)"
    "|how (?:much )?did you (?:like|enjoy|find)|bewertung|wie war|évaluation|valoración"
    "|puntuación|avaliação|betyg|arvosana|ocena",
    "評価|点数|得点|満足度|スコア|いかがでした|どうでした|평가|점수|평점|만족도|評分|评分|打分|满意度",
)
CRITERION = WordPattern(
    "content|delivery|clarity|relevance|slides|originality|usefulness|depth|overall|presentation"
    "|pitch|idea|impact|design|innovation|creativity|execution|demo|pr[eéä]senta[ct]i[oó]n",
    "内容|話し方|わかりやすさ|総合|独創性|完成度|技術力|プレゼン|発表|발표",
)
TOTAL = WordPattern(
    "(?:grand |weighted )?totals?(?: score| points)?|sum|(?:average|avg|mean)(?: score| rating)?"
    "|gesamt(?:ergebnis)?|summe|summa|total[te]|moyenne|yhteensä",
    "総計|合計点?|平均点?|합계|총계|총점|평균|总分",
)

# Ballots
FAVOURITE = WordPattern(
    r"favou?rites?|best|winner|vote for|your vote|most|deserves?|prize|award|beste[nr]?"
    r"|favorit\w*|pr[eé]f[eé]r\w*|mejor|melhor|migliore|meilleure?|coup de cœur|bästa?|paras"
    r"|suosikki\w*",
    "一番|最も|ベスト|お気に入り|投票|良かった|가장|최고|最喜[欢歡]|最佳|лучш",
)
TICK_SEVERAL = WordPattern("all that|every|up to|tick|several", "すべて|複数|まで|모두|多选")
IN_ORDER = WordPattern(
    r"rank(?:ing|ed)?|order|best first|rangfolge|reihenfolge|ordena\w*|classe[rz]|rangordn\w*",
    "順位|順に|順番|並べ|순위|排名",
)
WORST = WordPattern(
    r"worst|(?<!at )least|weakest|dislike\w*|disappoint\w*",
    "最も悪|悪かった|ワースト|[良よ]くなかった",
)

# Everything else
COMMENT = WordPattern(
    r"(?:(?:any|other|additional|your|optional|further|general) )*"
    r"(?:comments?|feedback|remarks?|notes|suggestions?|thoughts|questions|descriptives"
    r"|kommentare?|commentaires?|comentarios?|comentários?)(?: (?:for|to) the speakers?)?"
    r"|anything else|what did you (?:learn|like)|what could be (?:better|improved)",
    "コメント|ご?感想|ご?意見|自由記述|メッセージ|의견",
)
# Questions about the voter, the venue or the file, never about a talk.
ASIDE = WordPattern(
    r"(?:your )?age(?: group| range)?|alter|edad|how (?:old|many|long|often) .*you.*"
    r"|.*describes you|years? of experience"
    r"|(?:response |reply |row )?(?:id|no|nr|number)|row|index|#|unnamed: \d+|slot|day|room|seat"
    r"|period|(?:team|group) size|phone|zip|gender|company"
    r"|(?:your )?(?:role|department)|venue|food|catering|wi-?fi"
    r"|(?:how was|how were|rate) the "
    r"(?:venue|food|catering|wi-?fi|coffee|lunch|facilities|event|conference)",
    "年齢|年代|学年|年级|経験年数|参加回数|性別|所属|職種|番号|나이|번호",
)
THE_EVENT = WordPattern(
    r"(?:the|this|our) (?:event|conference|meetup|evening|room|venue|food)"
    r"|organi[sz]+a[tzcç]\w+|veranstaltung|soirée|evento|festa|avond",
    "イベント|運営|会場|活[动動]|행사|организаци",
)
MEASURE = WordPattern("(?:how (?:many|long|often)|years|hours)(?: .*)?")
TO_THE_VOTER = WordPattern(
    r"(?:how|what|would|do|did|are|have|will|please)\b.*\b(?:you|your)|how (?:was|were)", "あなた"
)
NOT_FOR_SPEAKERS = WordPattern(
    "organi[sz]ers?|staff|private|confidential|venue|event|conference", "運営|主催|会場|イベント"
)


_MAX_SCORE = re.compile(r"(?:/ ?|out of |max\.? ?|\([01] ?[-–] ?|\((?=\d+\)$))(\d{1,3})\b")


def parse_max_score(header: str) -> int:
    """Return the maximum in a `header` like "Content /40" or "Method (0-30)", or else 0."""
    match = _MAX_SCORE.search(normalize_text(header))
    return int(match[1]) if match else 0


def asks_for_score(header: str) -> bool:
    """Return whether `header` is a question that a score would answer."""
    return RATING.search(header) or CRITERION.fullmatch(header)


def asks_for_talk(header: str) -> bool:
    """Return whether `header` is a question that a title would answer."""
    return TALK_NAME.fullmatch(header) or (TALK.search(header) and WHICH.search(header))


def is_question(header: str) -> bool:
    """Return whether `header` is a question to the voter rather than a talk's title."""
    if header.lower().startswith(("overall ", "全体", "総合")):
        return True
    return any([RATING.fullmatch(header), TO_THE_VOTER.search(header), MEASURE.fullmatch(header)])


@lru_cache(maxsize=4096, typed=True)
def _normalize_header(header: object) -> str:
    """Normalize `header`, with "speaker_name" and "SpeakerName" split into two words."""
    if isinstance(header, str):
        header = re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", header).replace("_", " ")
    return normalize_text(header)


@lru_cache(maxsize=4096, typed=True)
def _strip_annotation(header: object) -> str:
    """Normalize `header`, without a trailing parenthetical or surrounding punctuation."""
    return re.sub(r"(?<=.)\([^()]*\)\W*$", "", _normalize_header(header)).strip(" ?:.*!'\"。¿")
