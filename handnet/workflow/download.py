"""The stage `download`."""

import tempfile
from pathlib import Path

from handnet.config.settings import SourceSettings
from handnet.data.download.selection import move_selected
from handnet.data.download.sources import fetch
from handnet.errors import HandnetError
from handnet.workflow.paths import WORK, project_root
from handnet.workflow.phase import Phase
from handnet.workflow.sources import located_sources, stand_in


def download(phase: Phase) -> None:
    """Bring the source into `paths.raw`, unpacked. Each of `sources` gets a folder there."""
    entries, raw = located_sources(phase.own), phase.paths.raw
    if not phase.own.sources:
        (entry,) = entries.values()
        return _fetch(entry, raw, f"{phase.name}.source")
    if phase.own.source:
        print(f"{phase.name}.sources is set, so {phase.name}.source is not used.")
    raw.mkdir(parents=True)
    for name, entry in entries.items():
        try:
            with tempfile.TemporaryDirectory(dir=raw, prefix=".") as scratch:
                _fetch(entry, whole := Path(scratch, "whole"), "its source")
                move_selected(whole, raw / name, entry.folder, entry.files)
        except HandnetError as error:
            raise HandnetError(f"{name}: {error}") from error


def _fetch(entry: SourceSettings, folder: Path, setting: str) -> None:
    downloads = project_root() / WORK / "downloads"
    fetch(entry.mirrors, folder, downloads, entry.sha256, setting, stand_in(entry))
