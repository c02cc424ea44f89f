"""MkDocs hook: the list of settings, from their types and the comments in params.yaml."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handnet.config.settings import Settings
from handnet.config.types import Section

PARAMS = Path(__file__).parent.parent / "params.yaml"
LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "&lt;"}


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri != "settings.md":
        return markdown
    comments = dict(_comments())
    entries = (
        f"`{key.replace('finetune.', 'PHASE.')}`{default}\n:   *{kind}*: {comments[key]}"
        for key, kind, default in _settings(Settings)
        if not key.startswith("pretrain.")
    )
    return "\n\n".join([markdown, *entries])


def _settings(section: type[Section], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    schemas = section.model_json_schema()["properties"]
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _settings(field.annotation, f"{prefix}{name}.")
        else:
            default = "" if field.is_required() else f" = `{json.dumps(field.default)}`"
            yield prefix + name, _type(schemas[name]), default


def _type(schema: dict[str, Any]) -> str:
    if schema.get("type") == "object":
        return "mapping"
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    limits = (f"{sign} {schema[key]:,}" for key, sign in LIMITS.items() if key in schema)
    return " ".join([schema["type"].replace("array", "list"), *limits])


def _comments() -> Iterator[tuple[str, str]]:
    keys: list[str] = []
    for indent, key, comment in re.findall(
        r"^( *)(\w+):[^#\n]*#? ?(.*)", PARAMS.read_text("utf-8"), re.M
    ):
        keys[len(indent) // 2 :] = [key]
        yield ".".join(keys), comment
