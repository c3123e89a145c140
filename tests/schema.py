"""Validation of requests against Google's discovery document for the Sheets API."""

import json
import re
from functools import cache
from importlib.resources import files
from urllib.parse import parse_qs, urlsplit

from tests.emulator.reads import parse_mask

_PYTHON_TYPES = {"string": [str], "integer": [int], "number": [int, float], "boolean": [bool]}

# The requests that have a mask called `fields`, and the type whose fields it names.
_MASKED_TYPES = {
    "UpdateCellsRequest": "CellData",
    "RepeatCellRequest": "CellData",
    "UpdateDimensionPropertiesRequest": "DimensionProperties",
    "UpdateSheetPropertiesRequest": "SheetProperties",
    "UpdateSpreadsheetPropertiesRequest": "SpreadsheetProperties",
}


@cache
def _load_document():
    path = files("googleapiclient") / "discovery_cache/documents/sheets.v4.json"
    return json.loads(path.read_bytes())


def _resolve_reference(schema):
    if "$ref" in schema:
        return _load_document()["schemas"][schema["$ref"]]
    return schema


def check_request(request):
    """Assert that the API has the method, the parameters and every body field of `request`."""
    if request.kind == "token":
        return
    url = urlsplit(request.target)
    method = _find_method(request.method, url.path)
    query = parse_qs(url.query)
    assert set(query) <= {*method["parameters"], *_load_document()["parameters"]}
    fields = "".join(query.get("fields", []))
    check_mask(parse_mask(fields), method["response"])
    if "request" in method:
        check_value(json.loads(request.body), method["request"])


def _find_method(http_method, path):
    spreadsheets = _load_document()["resources"]["spreadsheets"]
    values = spreadsheets["resources"]["values"]
    for method in [*spreadsheets["methods"].values(), *values["methods"].values()]:
        pattern = "/" + method["path"].replace("{spreadsheetId}", r"[\w-]+")
        pattern = pattern.replace("{range}", "[^:]+")
        if method["httpMethod"] == http_method and re.fullmatch(pattern, path):
            return method
    raise AssertionError(f"Google has no {http_method} {path}")


def check_value(value, schema, path="body"):
    """Assert that the decoded JSON `value` matches `schema`. A failure names its `path`."""
    schema = _resolve_reference(schema)
    if schema["type"] == "object":
        _check_object(value, schema, path)
    elif schema["type"] == "array":
        assert type(value) is list, path
        for item in value:
            check_value(item, schema["items"], path)
    else:
        _check_scalar(value, schema, path)


def _check_object(value, schema, path):
    for name, item in value.items():
        assert name in schema["properties"], f"{path} has no field {name}"
        check_value(item, schema["properties"][name], f"{path}.{name}")
    if masked_type := _MASKED_TYPES.get(schema.get("id")):
        check_mask(parse_mask(value["fields"]), {"$ref": masked_type})


def _check_scalar(value, schema, path):
    assert type(value) in _PYTHON_TYPES[schema["type"]], f"{path} is {value!r}"
    if "enum" in schema:
        assert value in schema["enum"], f"{path} is {value!r}"
    if schema.get("format") == "int32":
        assert abs(value) < 2**31, path


def check_mask(mask, schema):
    """Assert that every name in the parsed field `mask` is in `schema`."""
    schema = _resolve_reference(
        schema.get("items", schema)
    )  # a mask on an array applies to its items
    for name, child_mask in mask.items():
        assert name in schema["properties"], f"{schema['id']} has no field {name}"
        check_mask(child_mask, schema["properties"][name])
