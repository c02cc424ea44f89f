"""Named recipes. Each file here lists what it changes in the defaults of `handnet.config`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq, YAMLError

from handnet.config import Settings
from handnet.errors import HandnetError
from handnet.files import write_text
from handnet.params import load_settings, override, parse_settings, read_yaml

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
# `a #1` and `2024` stay text under these keys.
TEXT_KEYS = ("backbone", "hands", "name", "sha256", "source", "start", "storage")


def preset_settings(name: str, overrides: Sequence[str] = ()) -> Settings:
    if name not in PRESETS:
        raise HandnetError(f"no preset is named {name}; there are {', '.join(sorted(PRESETS))}")
    preset = parse_settings(read_yaml(PRESETS[name]), name)
    return override(preset, dict(map(_parse_override, overrides)), origin="the overrides")


def preset_backbones() -> set[str]:
    """Names that need no check, for which timm would take seconds to import."""
    return {preset_settings(name).model.backbone for name in PRESETS}


def write_params(path: Path, settings: Settings) -> None:
    """Set every value in the file, keeping its comments and its order."""
    document = read_yaml(path, round_trip=True) if path.exists() else None
    _write_yaml(path, _fill(document, settings.model_dump(mode="json")))


def change_params(path: Path, changes: dict[str, Any]) -> None:
    """Set some dotted keys in the file, and nothing else."""
    expected = override(load_settings(path), changes, origin=f"the changes to {path}")
    document = read_yaml(path, round_trip=True)
    for key, value in changes.items():
        *sections, last = key.split(".")
        node = document
        for section in sections:
            node = node.setdefault(section, CommentedMap())
        node[last] = _fill(node.get(last), value)
    if parse_settings(document, str(path)) != expected:
        raise HandnetError(f"YAML anchors in {path} tie other settings to these: {changes}")
    _write_yaml(path, document)


def _write_yaml(path: Path, document: Any) -> None:
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(document, text)
    write_text(path, text.getvalue())


def _parse_override(assignment: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals):
        raise HandnetError(f"an override is written key=value, not {assignment}")
    if key.rpartition(".")[2] in TEXT_KEYS and text != "null" and not text.startswith("["):
        return key, text
    try:
        return key, YAML(typ="safe", pure=True).load(text)
    except YAMLError:
        raise HandnetError(f"{key}: {text} is not a YAML value") from None


def _fill(node: Any, value: Any) -> Any:
    if isinstance(value, dict):
        node = node if isinstance(node, CommentedMap) else CommentedMap()
        for key in node.keys() - value.keys():
            del node[key]
        for key, child in value.items():
            node[key] = _fill(node.get(key), child)
        return node
    if isinstance(value, list):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    return value
