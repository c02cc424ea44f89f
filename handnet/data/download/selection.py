"""Keeping one folder, or some files, of an unpacked source."""

from pathlib import Path

from handnet.errors import HandnetError
from handnet.utils.files import counted, list_files


def find_folder(unpacked: Path, folder: str) -> Path | None:
    """At the top, or in the one folder that an archive wraps everything in."""
    top = list(unpacked.iterdir())
    candidates = ((root / folder).resolve() for root in [unpacked, *top * (len(top) == 1)])
    return next(
        (c for c in candidates if c.is_dir() and c.is_relative_to(unpacked.resolve())), None
    )


def move_files(root: Path, target: Path, patterns: tuple[str, ...] | None) -> None:
    files = [path.relative_to(root) for path in list_files(root)]
    if missing := [p for p in patterns or () if not any(file.match(p) for file in files)]:
        raise HandnetError(f"`files` names some that the source lacks: {counted(missing)}")
    target.mkdir(parents=True)
    for file in files:
        if patterns is None or any(map(file.match, patterns)):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).rename(target / file)
