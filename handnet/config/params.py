"""Reading `params.yaml`, and addressing its settings by dotted keys."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from handnet.config.settings import FORMAT_VERSION, PHASES, Settings, SourceSettings
from handnet.config.types import Section, UnknownKeyError, is_section, merge
from handnet.errors import HandnetError


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if is_section(key, value) else {name: value}
    return flat


def override(settings: Settings, changes: dict[str, Any], origin: str) -> Settings:
    """A checked copy, with new values for some dotted keys."""
    return parse_settings(with_changes(settings.model_dump(mode="json"), changes), origin)


def with_changes(values: Any, changes: dict[str, Any]) -> Any:
    for key, value in replacing_sources(changes).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = merge(values, value)
    return values


def replacing_sources(changes: dict[str, Any]) -> dict[str, Any]:
    """A new `source` clears `sources`, and the reverse."""
    cleared: dict[str, Any] = {}
    given = flatten(changes)
    for one, several in ((f"{phase}.source", f"{phase}.sources") for phase in PHASES):
        if given.get(one) and given.get(several):
            raise HandnetError(f"give {one} or {several}, not both")
        if given.get(one) or given.get(several):
            cleared[several if given.get(one) else one] = None
    return cleared | changes


def load_settings(path: Path) -> Settings:
    return parse_settings(read_yaml(path), origin=str(path))


def read_yaml(path: Path, round_trip: bool = False) -> Any:
    """Read YAML 1.2, as DVC does: `1e-3` is a number and `off` is text."""
    try:
        return YAML(typ="rt" if round_trip else "safe", pure=True).load(path)
    except YAMLError as error:
        raise HandnetError(f"{path} is not valid YAML: {error}") from error


def parse_settings(values: Any, origin: str) -> Settings:
    if not isinstance(values, dict):
        raise HandnetError(f"{origin} holds no settings; `handnet preset demo` writes them")
    version = values.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise HandnetError(f"{origin} has format_version {version}; upgrade handnet to read it")
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise HandnetError(f"bad settings in {origin}:{problems}") from None


def _describe(problem: Any) -> str:
    # pydantic's locations also name the members of a union, which are no keys.
    dotted = (*flatten_keys(Settings), *flatten_keys(SourceSettings))
    known, place = {part for key in dotted for part in key.split(".")}, problem["loc"]
    keys = [
        f"sources (entry {place[n + 1] + 1})" if part == "sources" and place[n + 1 :] else part
        for n, part in enumerate(place)
        if part in known
    ]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKeyError):
        keys.append(cause.key)
    message = str(cause or problem["msg"])
    may_hold_a_secret = "://" in str(problem["input"])
    if not isinstance(problem["input"], dict) and not may_hold_a_secret:
        message += f" (got {problem['input']!r})"
    return f"{'.'.join(keys)}: {message}" if keys else message


def flatten_keys(section: type[Section]) -> list[str]:
    """The dotted key of every setting in a section."""
    keys = []
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            keys += [f"{name}.{key}" for key in flatten_keys(field.annotation)]
        else:
            keys.append(name)
    return keys
