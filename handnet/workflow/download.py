"""The stage `download`."""

import shutil
import tempfile
from pathlib import Path

from handnet.config.settings import SourceSettings
from handnet.data.download.copying import EarlierCopy
from handnet.data.download.selection import find_folder, move_files
from handnet.data.download.sources import fetch
from handnet.errors import HandnetError
from handnet.workflow.paths import WORK, project_cache, project_root
from handnet.workflow.phase import Phase
from handnet.workflow.sources import located_sources, stand_in


def download(phase: Phase) -> None:
    """Bring the source into `paths.raw`, unpacked. Each of `sources` gets a folder there."""
    raw = phase.paths.raw
    earlier = EarlierCopy(raw.with_name(f"{raw.name}.old"), project_cache())
    if raw.exists():
        shutil.rmtree(earlier.folder, ignore_errors=True)
        raw.rename(earlier.folder)
    _fetch_all(phase, earlier)
    shutil.rmtree(earlier.folder, ignore_errors=True)


def _fetch_all(phase: Phase, earlier: EarlierCopy) -> None:
    entries, raw = located_sources(phase.own), phase.paths.raw
    if not phase.own.sources:
        (entry,) = entries.values()
        return _fetch(entry, raw, f"{phase.name}.source", earlier)
    if phase.own.source:
        print(f"{phase.name}.sources is set, so {phase.name}.source is not used.")
    raw.mkdir(parents=True)
    for given, (name, entry) in zip(phase.own.entries, entries.items(), strict=True):
        try:
            with tempfile.TemporaryDirectory(dir=raw, prefix=".") as scratch:
                _fetch(entry, whole := Path(scratch, "whole"), "its source", earlier)
                root = find_folder(whole, entry.folder or ".")
                # A copy in a download's place may be that folder alone.
                if not (root or (stand_in(given) and not stand_in(entry))):
                    raise HandnetError(f"it has no folder {entry.folder}")
                move_files(root or whole, raw / name, entry.files)
        except HandnetError as error:
            raise HandnetError(f"{name}: {error}") from error


def _fetch(entry: SourceSettings, folder: Path, setting: str, earlier: EarlierCopy) -> None:
    downloads = project_root() / WORK / "downloads"
    fetch(
        entry.mirrors,
        folder,
        downloads,
        entry.sha256,
        setting,
        stand_in(entry),
        earlier.copy_folder,
    )
