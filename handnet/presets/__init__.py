"""Named recipes. Each file here lists what it changes in the defaults of `handnet.config`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq, YAMLError

from handnet.config import Settings, parse_settings, read_yaml
from handnet.errors import HandnetError
from handnet.files import write_text

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
TEXT_KEYS = ("backbone", "name", "sha256", "source", "start")  # `a #1` and `2024` stay text here


def preset_settings(name: str, overrides: Sequence[str] = ()) -> Settings:
    if name not in PRESETS:
        raise HandnetError(f"no preset is named {name}; there are {', '.join(PRESETS)}")
    values = parse_settings(read_yaml(PRESETS[name]), name).model_dump(mode="json")
    for override in overrides:
        key, value = _parse_override(override)
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    return parse_settings(values, origin="the overrides")


def write_params(path: Path, settings: Settings) -> None:
    """Set every value in the file, keeping its comments and its order."""
    document = read_yaml(path, round_trip=True) if path.exists() else None
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(_fill(document, settings.model_dump(mode="json")), text)
    write_text(path, text.getvalue())


def _parse_override(override: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise HandnetError(f"an override is written key=value, not {override}")
    if key.rpartition(".")[2] in TEXT_KEYS and text != "null" and not text.startswith("["):
        return key, text
    try:
        return key, YAML(typ="safe", pure=True).load(text)
    except YAMLError:
        raise HandnetError(f"{key}: {text} is not a YAML value") from None


def _merge(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merge(base.get(key), value) for key, value in change.items()}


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
