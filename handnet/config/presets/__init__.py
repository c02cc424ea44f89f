"""Named recipes. Each file lists what it changes in its `base`, or else in the defaults."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from handnet.config.params import flatten, parse_settings, read_yaml, with_changes
from handnet.config.settings import PHASES, Settings
from handnet.errors import HandnetError

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
PUBLIC_SOURCES = Path(__file__).parent / "public" / "sources.yaml"
# `a #1` and `2024` stay text under these keys.
TEXT_KEYS = ("backbone", "experiment", "hands", "name", "sha256", "source", "start", "storage")


def preset_settings(name: str, overrides: Sequence[str] | dict[str, Any] = ()) -> Settings:
    """`overrides` are `key=value` texts, or values by their dotted keys."""
    changes = overrides if isinstance(overrides, dict) else parse_overrides(overrides)
    return parse_settings(with_changes(_read(name), changes), "the overrides")


def nearest_preset(values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """For settings by their dotted keys: its name, and those of them that it does not have."""
    edits = {name: differences(values, preset_settings(name)) for name in PRESETS}
    return min(edits.items(), key=lambda pair: len(pair[1]))


def differences(values: dict[str, Any], settings: Settings) -> dict[str, Any]:
    own = flatten(settings.model_dump(mode="json"))
    return {key: value for key, value in values.items() if own.get(key) != value}


@cache
def _read(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise HandnetError(f"no preset is named {name}; there are {', '.join(sorted(PRESETS))}")
    values = read_yaml(PRESETS[name])
    for phase in (values[key] for key in PHASES if "sources" in values.get(key, ())):
        public = read_yaml(PUBLIC_SOURCES)
        phase["sources"] = [public[entry["name"]] | entry for entry in phase["sources"]]
    return with_changes(_read(values.pop("base")), values) if "base" in values else values


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """Values by their dotted keys."""
    return flatten(dict(map(_parse_override, assignments)))


def preset_backbones() -> set[str]:
    """Names that need no check, for which timm would take seconds to import."""
    return {preset_settings(name).model.backbone for name in PRESETS}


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
