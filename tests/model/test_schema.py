"""The description of a form's schema, in each language."""

from typing import get_args

import pytest

from talkrank.i18n.catalog import MessageCatalog
from talkrank.model.schema import FormSchema, Layout, Scale, describe_points

SCALE = Scale(1, 5)


def make_schema(layout, scale=SCALE, ranked_by=None):
    return FormSchema(layout, [], scale, ranked_by, [], None, [], None, [], 0)


def render_parts(schema, language):
    catalog = MessageCatalog(language)
    return {name: catalog.render(part) for name, part in schema.describe_parts().items()}


@pytest.mark.parametrize("layout", get_args(Layout))
def test_every_layout_has_its_own_name_in_english_and_a_japanese_one(layout):
    assert render_parts(make_schema(layout), "en")["layout"] == layout
    assert not render_parts(make_schema(layout), "ja")["layout"].isascii()


def test_a_scale_is_described_with_its_notes_and_labels():
    scale = Scale(1, 5, {"poor": 5, "good": 1}, True, frozenset({"0"}), {"good": "Good"})
    schema = make_schema("long", scale)
    assert render_parts(schema, "en") == {
        "layout": "long",
        "scale": "1 to 5, turned round since 1 is best, with 0 for not seen",
        "labels": "Good=1, poor=5",
    }
    assert render_parts(schema, "ja")["scale"] == "1〜5、1が最高のため反転、0は「見ていない」"


def test_a_ballot_is_described_by_its_points_instead_of_a_scale():
    schema = make_schema("places", ranked_by=describe_points(range(10, 0, -1)))
    assert render_parts(schema, "en") == {"layout": "places", "ranked by": "points 10, 9, 8, …, 1"}
    assert render_parts(schema, "ja")["ranked by"] == "配点 10, 9, 8, …, 1"
