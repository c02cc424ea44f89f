"""A phase's sources: their names, and where each really is."""

from pathlib import Path

from handnet.config.settings import PhaseSettings, SourceSettings
from handnet.data.download.locations import ARCHIVE_ENDING, is_remote, local_path, name_of
from handnet.data.mixture import INDEX
from handnet.errors import HandnetError
from handnet.workflow.paths import in_project, project_root

DATA = "data"


def located_sources(phase: PhaseSettings) -> dict[str, SourceSettings]:
    """By name, with paths anchored in the project, and `data/<name>` in a download's place."""
    entries: dict[str, SourceSettings] = {}
    for entry in phase.entries:
        name = entry.name or name_of(in_project(entry.mirrors[0]))
        if name.casefold() in map(str.casefold, entries) or (phase.sources and name == INDEX):
            raise HandnetError(f"the name {name} is taken; give that source another `name`")
        local = _local_copy(name) if stand_in(entry) else None
        changes = {"source": (local,) if local else tuple(map(in_project, entry.mirrors))}
        entries[name] = entry.model_copy(update=changes | ({"sha256": None} if local else {}))
    return entries


def local_paths(phase: PhaseSettings) -> list[Path]:
    """The folders and archives among its sources."""
    mirrors = (mirror for entry in located_sources(phase).values() for mirror in entry.mirrors)
    return [*filter(None, map(local_path, mirrors))]


def unlabelled_paths(phase: PhaseSettings) -> list[Path]:
    return [*filter(None, (local_path(in_project(source)) for source in phase.unlabelled or ()))]


def stand_in(entry: SourceSettings) -> str | None:
    """The path that takes the place of a named download."""
    return f"{DATA}/{entry.name}" if entry.name and all(map(is_remote, entry.mirrors)) else None


def _local_copy(name: str) -> str | None:
    paths = sorted((project_root() / DATA).glob(f"{name}*"))
    found = [path for path in paths if ARCHIVE_ENDING.sub("", path.name) == name]
    return str(found[0]) if found else None  # a folder comes before the archive that it is from
