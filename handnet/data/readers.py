"""Finding the dataset in a folder and reading it with the right reader."""

from pathlib import Path

from handnet.data import converted, egohands, oxford
from handnet.errors import HandnetError
from handnet.files import is_litter
from handnet.structures import SPLITS, Dataset

GENERATED_NOTICE = "GENERATED.txt"  # marks a dataset of drawn images
MAX_WRAPPERS = 3


def read_dataset(folder: Path, splits: tuple[str, ...] = SPLITS) -> Dataset:
    """The splits as the source has them; one that it lacks is empty."""
    root = _find_root(folder)
    if converted.recognises(root):
        return converted.read_dataset(root, splits)
    reader = oxford if oxford.recognises(root) else egohands
    samples = {split: reader.read_split(root, split) for split in splits}
    return Dataset(reader.NAME, samples, generated=(root / GENERATED_NOTICE).exists())


def _find_root(folder: Path) -> Path:
    level = [folder]
    for _ in range(MAX_WRAPPERS + 1):
        roots = [
            path
            for path in level
            if any(reader.recognises(path) for reader in (converted, oxford, egohands))
        ]
        if len(roots) > 1:
            raise HandnetError(f"both {roots[0]} and {roots[1]} are datasets; name one of them")
        if roots:
            return roots[0]
        level = [
            path
            for parent in level
            for path in sorted(parent.iterdir())
            if path.is_dir() and not is_litter(path.relative_to(folder))
        ]
    raise HandnetError(
        f"found no dataset in {folder}: expected Oxford Hand ({oxford.FOLDERS['train']}/), "
        f"EgoHands ({egohands.FOLDER}/) or the output of `handnet convert`"
    )
