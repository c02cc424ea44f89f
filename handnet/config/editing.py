"""Writing settings into `params.yaml`, whose comments and order stay."""

import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from handnet.config.params import (
    flatten,
    parse_settings,
    read_yaml,
    replacing_sources,
    with_changes,
)
from handnet.config.presets import differences, nearest_preset, parse_overrides, preset_settings
from handnet.config.settings import Settings
from handnet.errors import HandnetError
from handnet.utils.files import copy_file, unused_path, write_text

KEPT = ("compute", "experiment")  # they describe the machine and the server, not the recipe


class Reset(NamedTuple):
    settings: Settings
    edits: dict[str, tuple[Any, Any]]  # those that are lost, each with its old and new value


def plan_preset(path: Path, name: str, overrides: Sequence[str]) -> Reset:
    """An edit is a value that the preset nearest to the file does not have."""
    old: dict[str, Any] = {}
    with suppress(HandnetError, FileNotFoundError):  # a preset also mends a broken file
        old = document if isinstance(document := read_yaml(path), dict) else {}
    old, given = flatten(old), parse_overrides(overrides)
    kept = {key: value for key, value in old.items() if key.partition(".")[0] in KEPT}
    settings = preset_settings(name, kept | given)
    new, edits = flatten(settings.model_dump(mode="json")), nearest_preset(old)[1]
    lost = (key for key in differences(edits, settings) if key not in given)
    return Reset(settings, {key: (old[key], new.get(key)) for key in lost})


def write_params(path: Path, settings: Settings, keep_copy: bool = False) -> Path | None:
    """Set every value in the file. Returns the copy of the old one, if that differs."""
    document = None
    with suppress(HandnetError, FileNotFoundError):
        document = read_yaml(path, round_trip=True)
    text, copy = _dump(_fill(document, settings.model_dump(mode="json"))), None
    if keep_copy and path.exists() and path.read_bytes() != text.encode():
        copy_file(path, copy := unused_path(path, "old"))
    write_text(path, text)
    return copy


def changed_settings(path: Path, changes: dict[str, Any]) -> Settings:
    """The file need be valid only with the changes, so that they can mend it."""
    return parse_settings(with_changes(read_yaml(path), changes), f"the changes to {path}")


def change_params(path: Path, changes: dict[str, Any]) -> None:
    """Set some dotted keys in the file, and nothing else."""
    expected, document = changed_settings(path, changes), read_yaml(path, round_trip=True)
    for key, value in replacing_sources(changes).items():
        *sections, last = key.split(".")
        node = document
        for section in sections:
            if node.get(section) is None:
                node[section] = CommentedMap()
            node = node[section]
        # ruamel.yaml garbles the lines after an empty list that has a comment.
        node[last] = _fill(node.get(last), None if value == [] else value)
    if parse_settings(document, str(path)) != expected:
        raise HandnetError(f"YAML anchors in {path} tie other settings to these: {changes}")
    write_text(path, _dump(document))


def _dump(document: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(document, text)
    return text.getvalue()


def _fill(node: Any, value: Any) -> Any:
    if isinstance(value, dict):
        node = node if isinstance(node, CommentedMap) else CommentedMap()
        for key in node.keys() - value.keys():
            del node[key]
        for key, child in value.items():
            node[key] = _fill(node.get(key), child)
        return node
    if isinstance(value, list):
        value = CommentedSeq(_fill(None, entry) for entry in value)
        if not any(isinstance(entry, dict) for entry in value):
            value.fa.set_flow_style()
    return value
