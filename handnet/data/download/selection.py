"""Keeping one folder, or some files, of an unpacked source."""

from pathlib import Path

from handnet.errors import HandnetError
from handnet.utils.files import counted, list_files


def move_selected(
    unpacked: Path, target: Path, folder: str | None, patterns: tuple[str, ...] | None
) -> None:
    """A source without the `folder` is taken to be that folder."""
    top = list(unpacked.iterdir())
    roots = [unpacked, *top] if len(top) == 1 else [unpacked]  # an archive may have a wrapper
    candidates = (root / folder for root in roots if folder)
    root = next((c for c in candidates if c.is_dir() and _is_inside(c, unpacked)), unpacked)
    files = [path.relative_to(root) for path in list_files(root)]
    if missing := [p for p in patterns or () if not any(file.match(p) for file in files)]:
        raise HandnetError(f"`files` names some that the source lacks: {counted(missing)}")
    target.mkdir(parents=True)
    for file in files:
        if patterns is None or any(map(file.match, patterns)):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).rename(target / file)


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
