"""Which comments are flagged for contact details, strong language or a voter's name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkrank.speakers.flags import NON_HIDING_FLAGS, NameDetector, find_flags

TEXTS_BY_FLAG = {
    "email": [
        *[
            "Write to guest@example.org",
            "ｇｕｅｓｔ＠ｅｘａｍｐｌｅ．ｏｒｇ",
            "guest [at] example.org",
        ],
        *["guest at example dot org", "guest(at)example(dot)org", "連絡はguest@example.orgまで"],
        *["guest @ example.org", "guest★example.co.jp", "I am guest7 at gmail"],
    ],
    "phone": [
        *["Call 555-0100", "(202) 555-0143", "202.555.0143", "+1 202 555 0143", "2025550143"],
        *["07700 900123", "+44 (0)20 7946 0958", "06 39 98 12 34", "030/23125-000", "612 345 678"],
        *["090-0000-5678", "０９０－００００－５６７８", "090ー0000ー5678", "03(0000)5678"],
        *["電話は09000005678です", "090の0000の5678", "20 12 34 56", "6123 4567", "98765 43210"],
        *["On 2027-03-06 ring 555 0100", "202\u200b555\u200b0143", "202–555–0143"],
    ],
    "handle": [
        *["I'm @guest_7", "＠guest7 です", "Xは@guest7", "guest#1234", "LINE ID: guest7"],
        *["Discord: guest7", "find me on LinkedIn", "my insta is guest7", "u/guest7"],
    ],
    "profile": [
        *["https://www.linkedin.com/in/guest7", "github.com/guest7", "https://x.com/guest7"],
        *["t.me/guest7", "https://social.example/@guest7", "guest7.bsky.social"],
    ],
    "rude": [
        *["What an idiot", "f*ck this talk", "F**K", "f***ing boring", "ｆ＊ｃｋ", "fu*k", "fck"],
        *["sh!t", "bullsh*t", "sh1t talk", "b*tch", "a**hole", "f u c k", "Garbage.", "you suck"],
        *["This was trash", "つまらない、消えろ", "ゴミ", "ｺﾞﾐ", "ごみ。", "ゴミみたいな発表"],
        *["内容がゴミすぎる", "カスだった", "バカじゃないの", "クソみたいな発表", "ブス", "うざい"],
        *["馬鹿にするな", "馬鹿にできない話だが発表者は馬鹿", "くそつまらん", "クソ良くない"],
    ],
}
HARMLESS = [
    *["馬鹿にできない内容でした", "コストもバカにならない", "バカ売れしそう", "クソ面白かった"],
    *["ジョブスの話", "タクソノミーの整理", "ゴミ箱の例えがよい", "ゴミの分別の話", "粗大ゴミ"],
    *["カスタムフック", "フォーカスです", "知らないことばかり", "いいですしね", "アホウドリ"],
    *["Garbage collection was clear", "Garbage in, garbage out", "No stupid questions here"],
    *["F# and C# were compared", "S3 and a_1 and f(x)", "**Its** fun!!!", "I!!!! loved it"],
    *["Great talk, 10/10", "From 2019-2023 we did the same", "See you on 2027-03-06 at 10:00"],
    *["It handles 1 000 000 000 rows", "1,000,000 users!", "Python 3.12.1 and 4.5/5.0"],
    *["Slides 1 2 3 4 5 6 7 were dense", "10:00-10:45 was too short", "pi is 3.14159265"],
    *["Meet @ 5pm", "The bottom line: it works", "On GitHub the demo is broken", "2027年3月6日"],
    *["Look at example.org for more", "https://docs.example.org/guide", "Signal to noise was high"],
    *[
        "06/03/2027 was a good day",
        "10000000 requests",
        "オンラインはよかった",
        "バカンスの話が好き",
    ],
]


@pytest.mark.parametrize(
    ("flag", "text"), [(flag, text) for flag, texts in TEXTS_BY_FLAG.items() for text in texts]
)
def test_contact_details_and_strong_language_start_hidden(flag, text):
    assert flag in find_flags(text) - NON_HIDING_FLAGS


@pytest.mark.parametrize("text", HARMLESS)
def test_numbers_dates_and_plain_links_hide_nothing(text):
    assert find_flags(text) <= NON_HIDING_FLAGS


@given(
    groups=st.lists(st.text("0123456789", min_size=3, max_size=4), min_size=2, max_size=3),
    prefix=st.sampled_from(["090", "+81 90", "(020)", "+1"]),
    separator=st.sampled_from(["", " ", "-", ".", "ー", " - "]),
    template=st.sampled_from(["{}", "Thanks. {}!", "番号は{}です"]),
)
def test_a_phone_number_is_found_however_it_is_spaced(groups, prefix, separator, template):
    assert "phone" in find_flags(template.format(separator.join([prefix, *groups])))


OTHER_VOTERS = ["Alice Jones", "carol.diaz@example.org", "佐藤 花子", "Dana Speaker"]


def find_name_flag(text, writer, talk_text="Maps by Dana Speaker"):
    return NameDetector([writer, *OTHER_VOTERS]).find_flag(text, [writer], talk_text)


@pytest.mark.parametrize(
    ("text", "writer"),
    [
        *[
            ("Bob here", "Bob Smith"),
            ("loved it, bob", "Bob Smith"),
            ("SMITH says hi", "Bob Smith"),
        ],
        *[("Bob's team thanks you", "bob.smith@example.org"), ("Ask Bob", "bobsmith@example.org")],
        *[
            ("Bob here, nice", ""),
            ("Nice one. - Bob", ""),
            ("My name is Bob", ""),
            ("Cheers, Bo", ""),
        ],
        *[("Will here", "Will"), ("Nice talk - will", "Will"), ("This is Will again", "Will Roe")],
        *[("Will Young liked it", "Will Young"), ("Will from row 2 says hi", "Will")],
        *[("Jose liked it", "José Ruiz"), ("Dana here too!", "Dana Roe")],
        *[
            ("I sat with alice jones", ""),
            ("As Carol Diaz asked", ""),
            ("佐藤花子さんと見ました", ""),
        ],
        *[
            ("田中です。良かった", "田中 太郎"),
            ("営業の田中も同感", "田中太郎"),
            ("林です", "林 一"),
        ],
        *[("すずきです、よかった", "鈴木 愛"), ("どうもスズキです", ""), ("経理の高橋です。", "")],
        *[
            ("佐藤さんと一緒に聞きました", "Bob"),
            ("さとうさんも同感", ""),
            ("花子ちゃんと来た", ""),
        ],
        *[("同僚の東海林さんと", "東海林一郎"), ("I sat by Ms Jones", ""), ("With Alice-san", "")],
        *[("山本と申します", ""), ("良かったです。さくらより", "さくら")],
    ],
)
def test_a_comment_that_names_its_writer_or_any_voter_in_full_starts_hidden(text, writer):
    assert find_name_flag(text, writer) == "name"


@pytest.mark.parametrize(
    ("text", "writer"),
    [
        *[("I will use this", "Will"), ("Will use this at work", "will.roe@example.org")],
        *[("It may help. Mark my words", "Mark May"), ("The question from Alice was good", "Bob")],
        ("Thanks Dana, well done", "Dana Roe"),
    ],
)
def test_a_word_that_is_also_a_name_is_flagged_but_not_hidden(text, writer):
    assert find_name_flag(text, writer) == "maybe_name"


@pytest.mark.parametrize(
    ("text", "writer"),
    [
        *[("Thank you, Dana Speaker!", "Bob"), ("Bobsleigh analogies work", "Bob Smith")],
        *[("Nothing here surprised me", ""), ("Beginner here, thanks", ""), ("Good. - Maps", "")],
        *[
            ("すてきです、よかった", ""),
            ("皆さんに勧めたい", "皆川一郎"),
            ("小林さんの本", "林 一"),
        ],
        *[("山田さんの本を読みます", ""), ("Thanks, Dr Speaker", ""), ("たくさん学べた", "")],
        *[("森林の話が一番でした", "林 一"), ("最高です", "田中太郎"), ("あいまいでした", "あい")],
    ],
)
def test_the_speakers_name_and_parts_of_words_name_no_voter(text, writer):
    assert find_name_flag(text, writer) is None


@pytest.mark.parametrize("text", ["佐藤さん、ありがとう", "さとうさんの話が好き", "一番は佐藤です"])
def test_a_speaker_may_be_addressed_though_a_voter_has_that_surname(text):
    assert find_name_flag(text, "Bob", talk_text="地図 佐藤 健") is None


def test_another_voters_name_of_one_character_is_taken_for_the_word():
    assert NameDetector(["鈴木 愛"]).find_flag("一番の学びは愛です", [""], "Maps") is None
